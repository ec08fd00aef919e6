#!/bin/sh
# preload.sh ROOT ARCHIVES STORE: import the archives with ROOT's containerd, whose data is in STORE.
set -eu
mount -t proc proc "$1/proc"
mount --rbind /dev "$1/dev"
mount -t tmpfs tmpfs "$1/run"
mount -t tmpfs tmpfs "$1/opt"
mount --bind "$2" "$1/tmp"
mount --bind "$3" "$1/mnt"
exec chroot "$1" sh -ec '
  containerd --root /mnt --log-level warn &
  for _ in $(seq 300); do [ -S /run/containerd/containerd.sock ] || sleep 0.1; done
  for archive in /tmp/*.tar; do ctr --namespace k8s.io images import "$archive"; done
  kill $!
  wait'
