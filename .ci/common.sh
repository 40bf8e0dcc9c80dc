# Shared by the scripts that test the wheel on another platform. Each may be run alone, and passes its arguments to
# pytest in place of the usual tests. With BSS_CI_DIR set, its environment stays in that folder for the next run.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
platform=$(basename "$0")
unset PYTHONPATH PYTHONDONTWRITEBYTECODE  # without bytecode, each worker and command would compile numpy again
export PIP_ROOT_USER_ACTION=ignore

if [ -n "${BSS_CI_DIR:-}" ]; then
    work=$(realpath -m "$BSS_CI_DIR/$platform")
    mkdir -p "$work"
else
    work=$(mktemp -d)
fi
finish() { [ -n "${BSS_CI_DIR:-}" ] || rm -rf "$work"; }
trap finish EXIT

skip() {
    echo "SKIPPED the tests on the platform '$platform': $1"
    exit 0
}

# A Python from conda-forge in $work/python. The arguments go to micromamba.
get_python() {
    command -v micromamba >/dev/null || skip "micromamba is not installed"
    [ -d "$work/python/conda-meta" ] ||
        timeout 600 micromamba create -q -y -p "$work/python" -c conda-forge "$@" </dev/null ||
        skip "micromamba could not install $*"
}

# Sets $wheel.
build_wheel() {
    rm -rf "$work/dist"
    timeout 300 python3 -m pip wheel -q --no-deps -w "$work/dist" "$repository"
    wheel=$(echo "$work"/dist/*.whl)
}

# The tests run in a copy that lacks the package's source, so that they can only import the wheel.
enter_copy() {
    rm -rf "$work/copy"
    mkdir "$work/copy"
    (cd "$repository" && cp -r tests sample_data configs pyproject.toml "$work/copy")
    cd "$work/copy"
}

extras=plots,rooms,speech
tools=(pytest pytest-xdist pytest-timeout hypothesis pandas)
tests=("$@")
last=$([ "$platform" = windows ] && echo '/^# Not under Wine/' || echo '$')
[ $# -gt 0 ] || mapfile -t tests < <(sed "${last}q" "$repository/.ci/platform-tests.txt" | grep '^tests/')
pytest=(-m pytest -q -p no:cacheprovider --timeout 300 "${tests[@]}")
