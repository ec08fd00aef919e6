# The baseline for a boot: user data with fixed addresses, a shared token, one etcd without TLS or
# volumes, and no checksums. boot.py puts the variables in front.
set -euo pipefail
exec >/dev/console 2>&1
first=${SERVERS%% *} token=abcdef.0123456789abcdef
[[ " $SERVERS " == *" $ADDRESS "* ]] && server=yes || server=
retry() { until "$@"; do sleep 1; done; }
program() { curl -fsS "$FILES/$2" -o "/usr/local/bin/$1"; chmod +x "/usr/local/bin/$1"; }
archive() { mkdir -p "$1"; curl -fsS "$FILES/$2" | tar -x --strip-components=1 -C "$1"; }

program runc "$RUNC" & program kubeadm "$KUBEADM" & program kubelet "$KUBELET" &
archive /usr/local/bin "$CONTAINERD" & archive /opt/cni/bin "$CNI_PLUGINS" &
if [[ $server ]]; then
  archive /usr/local/bin "$ETCD"
  systemd-run etcd --name "$ADDRESS" --data-dir /run/etcd --heartbeat-interval 250 \
    --election-timeout 2500 --listen-peer-urls "http://$ADDRESS:2380" \
    --initial-advertise-peer-urls "http://$ADDRESS:2380" \
    --initial-cluster "$(for peer in $SERVERS; do echo "$peer=http://$peer:2380"; done | paste -sd,)"
fi
wait

sysctl -qw net.ipv4.ip_forward=1
mkdir -p /etc/containerd /etc/kubernetes/pki
cat >/etc/containerd/config.toml <<TOML
version = 2
imports = ["/etc/containerd/conf.d/*.toml"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.k8s.io/pause:$PAUSE"
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
TOML
cat >/etc/systemd/system/containerd.service <<UNIT
[Service]
Type=notify
Delegate=yes
ExecStart=/usr/local/bin/containerd
UNIT
cat >/etc/systemd/system/kubelet.service <<'UNIT'
[Service]
Restart=always
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml \
  --config-dir=/etc/kubernetes/kubelet.conf.d --kubeconfig=/etc/kubernetes/kubelet.conf \
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS
UNIT
systemctl daemon-reload
systemctl start containerd

if [[ ! $server ]]; then
  retry curl -fsk -m5 "https://$first/api/v1/namespaces/kube-public/configmaps/cluster-info" -o /dev/null
  exec kubeadm join "$first:443" --token "$token" --discovery-token-unsafe-skip-ca-verification \
    --ignore-preflight-errors=all
fi

cd /etc/kubernetes/pki
for name in ca front-proxy-ca; do echo "$CA" >$name.crt; echo "$KEY" >$name.key; done
echo "$KEY" >sa.key
openssl pkey -in sa.key -pubout -out sa.pub
cat >/run/kubeadm.yaml <<YAML
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $ADDRESS, bindPort: 443}
bootstrapTokens: [{token: $token}]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$VERSION
controlPlaneEndpoint: $first:443
encryptionAlgorithm: ECDSA-P256
networking: {podSubnet: 100.96.0.0/16, serviceSubnet: 100.64.0.0/16}
etcd: {external: {endpoints: ["http://127.0.0.1:2379"]}}
YAML
phase() { kubeadm init phase "$@" --config /run/kubeadm.yaml; }
phase certs all
phase kubeconfig all
phase control-plane all
phase kubelet-start
if [[ $ADDRESS == "$first" ]]; then
  retry curl -fsk -m5 "https://$first/readyz"
  retry phase upload-config all
  retry phase bootstrap-token
  retry phase addon all
fi
