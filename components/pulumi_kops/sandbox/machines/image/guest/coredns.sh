#!/bin/sh
# Called as `coredns -conf FILE`. This build is older than the `disable` option of the cache.
sed '/^ *disable \(success\|denial\)/d' "$2" >/dev/shm/Corefile
exec /opt/coredns -conf /dev/shm/Corefile
