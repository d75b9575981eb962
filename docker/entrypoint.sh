#!/usr/bin/env bash
# shellcheck disable=SC1091
source /so101/docker/setup.bash
exec "$@"
