# shellcheck shell=bash
# Set-up that the scripts share. Progress goes to standard error, so that standard output stays the script's.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/ectype

say() {
    echo "==> $*" >&2
}

die() {
    echo "error: $*" >&2
    exit 1
}

packages_in() {
    grep -Ev '^(#|$)' "$root/scripts/packages/$1.txt"
}

# apt_as_root ARGUMENT...
apt_as_root() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@" >&2
}

# install_packages LIST...: installs what is missing of scripts/packages/LIST.txt.
install_packages() {
    local list package missing=()
    for list; do
        while read -r package; do
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
                missing+=("$package")
        done < <(packages_in "$list")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)) && ! { command -v sudo >/dev/null && sudo true; }; then
        die "packages are missing and sudo is not available. As root, run: apt-get install ${missing[*]}"
    fi
    say "installing ${missing[*]}"
    apt_as_root update || say "could not update the package lists; trying with those at hand"
    apt_as_root install -y --no-install-recommends "${missing[@]}"
}

# unpack_packages LIST: puts the files of scripts/packages/LIST.txt under $cache_dir/LIST. It is for packages
# whose installation would start a server.
unpack_packages() {
    local home=$cache_dir/$1 packages package
    mapfile -t packages < <(packages_in "$1")
    mkdir -p "$home"
    (
        flock 9
        [[ -e $home/complete ]] && exit
        say "unpacking ${packages[*]}"
        cd "$home" || exit
        local download=(apt-get -qq -o APT::Sandbox::User=root download "${packages[@]}")
        "${download[@]}" >&2 || { apt_as_root update && "${download[@]}" >&2; } ||
            die "could not download ${packages[*]}"
        for package in *.deb; do dpkg-deb --extract "$package" .; done
        rm -- *.deb
        touch complete
    ) 9>"$home.lock"
}

# python_fetch NAME: installs scripts/packages/NAME.txt in a virtual environment, once, and sets $venv to it.
python_fetch() {
    local requirements=$root/scripts/packages/$1.txt
    venv=$cache_dir/venv-$(sha256sum <"$requirements" | cut -c1-12)
    install_packages python
    mkdir -p "$cache_dir"
    (
        flock 9
        [[ -e $venv/complete ]] && exit
        say "installing the Python packages in $1.txt"
        /usr/bin/python3 -m venv --clear "$venv"
        "$venv/bin/pip" install --quiet --cache-dir "$cache_dir/pip" -r "$requirements" >&2
        touch "$venv/complete"
    ) 9>"$venv.lock"
}

# Puts the pinned Python tools first on PATH, and links them as build/venv.
use_python_tools() {
    local venv
    python_fetch requirements
    mkdir -p "$root/build"
    ln -sfn "$venv" "$root/build/venv"
    PATH=$venv/bin:$PATH
}

# configure release|asan|tsan|fuzz: prepares the CMake tree build/NAME.
configure() {
    local options
    case $1 in
    release) options=(-DCMAKE_BUILD_TYPE=Release) ;;
    asan) options=(-DCMAKE_BUILD_TYPE=Debug -DECTYPE_TESTS=ON "-DECTYPE_SANITIZE=address,undefined") ;;
    tsan) options=(-DCMAKE_BUILD_TYPE=Debug -DECTYPE_TESTS=ON -DECTYPE_SANITIZE=thread) ;;
    fuzz)
        # Warnings are GCC's to give.
        options=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_COMPILER=clang-14 -DCMAKE_C_FLAGS=-w -DECTYPE_FUZZ=ON
            "-DECTYPE_SANITIZE=address,undefined,fuzzer-no-link")
        ;;
    esac
    install_packages build
    cmake -S "$root" -B "$root/build/$1" -G Ninja --log-level=WARNING "${options[@]}" >/dev/null
}

# compile release|asan|tsan|fuzz [TARGET...]
compile() {
    say "building $1"
    configure "$1"
    ninja -C "$root/build/$1" -j "$(nproc)" --quiet "${@:2}" >&2
}
