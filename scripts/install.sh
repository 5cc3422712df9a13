#!/usr/bin/env bash
# Installs whichever of the named programs are missing: redis-server, java, mvn, chromium, docker-compose.
set -euo pipefail

has() {
  case $1 in
    java) java --version 2>/dev/null | grep -qE '^[a-z]+ (1[7-9]|[2-9][0-9])' ;; # Kafka 4 needs 17 or later
    docker-compose) command -v docker-compose >/dev/null || docker compose version >/dev/null 2>&1 ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

for program in "$@"; do
  has "$program" && continue
  case $program in
    redis-server) apt=redis-server dnf=redis brew=redis ;;
    java) apt=default-jre-headless dnf=java-latest-openjdk-headless brew=temurin ;;
    mvn) apt=maven dnf=maven brew=maven ;;
    chromium) apt=chromium dnf=chromium brew=chromium ;;
    docker-compose) apt=docker-compose dnf=docker-compose brew=docker-compose ;;
  esac
  echo "Installing $program"
  if has apt-get; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$apt" >/dev/null
  elif has dnf; then
    as_root dnf install -y -q "$dnf"
  elif has brew; then
    brew install "$brew"
  else
    echo "Install $program with your package manager, then run this again." >&2
    exit 1
  fi
done
