#!/bin/sh
# The size of the conntrack table is the host's to set, and a host may forbid a lower OOM score.
sed -e 's/^\( *maxPerCore\):.*/\1: 0/' -e 's/^oomScoreAdj:.*/oomScoreAdj: 0/' \
  /var/lib/kube-proxy/config.conf >/tmp/config.conf
exec /opt/kube-proxy "$@" --config=/tmp/config.conf
