#!/usr/bin/env bash
# Builds FFTW, CFITSIO, WCSLIB, HDF5, matio, zlib and libmd's MD5 as archives for a shared library:
#   [CC=… AR=…] dependencies.sh SOURCES PREFIX [TRIPLET]
# The sources are those of this Debian or Ubuntu. Apt downloads and checks them, and needs no root.
set -euo pipefail
mkdir -p "$1" "$2"/{include,lib,licences}
sources=$(realpath "$1") prefix=$(realpath "$2") here=$(dirname "$(realpath "$0")")
export CC=${CC:-cc} AR=${AR:-ar}
triplet=${3:-$($CC -dumpmachine)}
flags=(-O2 -fPIC -fvisibility=hidden -w -D_FILE_OFFSET_BITS=64)
packages=(fftw3 cfitsio wcslib hdf5 libmatio zlib libmd)
declare -A unit_flags=([sse2]=-msse2 [avx]=-mavx [neon]=-O2)

download() {
  local release mirror wanted
  # shellcheck source=/dev/null
  release=$(source /etc/os-release && echo "$VERSION_CODENAME")
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
    awk -v release="$release" '$1 == release && !found++ {print $2}')
  mkdir -p "$sources/lists/partial"
  cd "$sources"
  echo "deb-src $mirror $release main" >sources.list
  [[ $mirror != *ubuntu* ]] || echo "deb-src $mirror $release universe" >>sources.list
  wanted=("${packages[@]}")
  if [[ $release == bookworm ]]; then # the next release's matio has many fixes for damaged files
    echo "deb-src $mirror trixie main" >>sources.list
    wanted=("${wanted[@]/%//bookworm}")
    wanted=("${wanted[@]/libmatio\/bookworm/libmatio/trixie}")
  fi
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" source --download-only --tar-only "${wanted[@]}"
  rm -rf lists sources.list ./*.bin
  echo "${packages[*]}" >complete
}

# Arguments: a folder. One that an older version of this script has filled may lack a package.
is_complete() {
  grep -qsxF "${packages[*]}" "$1/complete"
}

# Arguments: a source package. Enters a fresh copy.
unpack() {
  cd "$(mktemp -d "$work/$1-XXXX")"
  tar -x --strip-components=1 -f "$sources/$1"_*.orig.tar.*[z2]
}

# Arguments: compiler flags. Reads the files' names.
compile() {
  xargs -P "$(nproc)" -I {} "$CC" "${flags[@]}" "$@" -c {} -o {}.o
}

# Arguments: its name.
archive() {
  rm -f "$prefix/lib/lib$1.a"
  find . -name '*.c.o' -exec "$AR" qcs "$prefix/lib/lib$1.a" {} +
}

build_zlib() {
  unpack zlib
  sed -i 's/#ifdef HAVE_UNISTD_H/#if 1/' zconf.h # or offsets have 32 bits on Windows
  printf '%s\n' ./*.c | compile -Dfdopen=fdopen # or it takes macOS to have none
  archive z
  cp zlib.h zconf.h "$prefix/include"
  cp README "$prefix/licences/zlib.txt"
}

build_md5() {
  unpack libmd
  touch config.h
  echo src/md5.c | compile -I. -Iinclude
  archive md
  cp include/md5.h "$prefix/include"
}

# Without the drivers for the network and for shared memory. Its programs are left out too.
build_cfitsio() {
  unpack cfitsio
  grep -LE '^(int )?main *\(' ./*.c | grep -vE 'f77_|fpack|/smem|vms|windump' |
    compile -I"$prefix/include" -D_REENTRANT -DHAVE_UNISTD_H -DHAVE_FTRUNCATE \
      -Dfile_size=fits_driver_file_size -Dfile_read=fits_driver_file_read # Sonde has these names too
  archive cfitsio
  cp fitsio.h longnam.h "$prefix/include"
  find . -name License.txt -exec cp {} "$prefix/licences/cfitsio.txt" \;
}

# The celestial projections alone, which need neither its configure script nor its parsers.
build_wcslib() {
  unpack wcslib
  cp COPYING.LESSER "$prefix/licences/wcslib.txt"
  cp COPYING "$prefix/licences/wcslib-gpl.txt"
  cd C
  touch wcsconfig.h
  printf '%s\n' {cel,prj,sph,wcserr,wcsprintf,wcstrig,wcsutil}.c | compile -I.
  archive wcs
  mkdir -p "$prefix/include/wcslib"
  cp {cel,prj}.h "$prefix/include/wcslib"
}

# The C library alone, with deflate. Without its programs, and the drivers for MPI and the network.
build_hdf5() {
  unpack hdf5
  cp COPYING "$prefix/licences/hdf5.txt"
  cp COPYING_LBNL_HDF5 "$prefix/licences/hdf5-lbnl.txt"
  cd src
  cp "$here"/hdf5/{H5pubconf.h,reserve.[ch]} .
  if [[ -f H5detect.c ]]; then
    cp "$here/hdf5/native_types.c" .
  else
    echo 'const char H5build_settings[] = "";' >H5build_settings.c
  fi
  printf '%s\n' ./*.c | grep -vE 'detect|make_libsettings|mpi' |
    compile -I. -IH5FDsubfiling -I"$prefix/include" -include reserve.h \
      -std=gnu11 -Wno-implicit-int -DNDEBUG -D_GNU_SOURCE
  archive hdf5
  mkdir -p "$prefix/include/hdf5"
  cp ./{H5*,hdf5}.h "$prefix/include/hdf5"
  [[ ! -d H5FDsubfiling ]] || cp H5FDsubfiling/*.h "$prefix/include/hdf5"
}

build_matio() {
  local has=(ZLIB UNISTD_H INTTYPES_H SNPRINTF VSNPRINTF VA_COPY FSEEKO FTELLO FSEEKO64 FTELLO64
    MAT_INT64_T MAT_UINT64_T LONG_LONG_INT UNSIGNED_LONG_LONG_INT)
  unpack libmatio
  cp COPYING "$prefix/licences/matio.txt"
  cd src
  cp "$here/matio/matio_pubconf.h" .
  touch matioConfig.h
  printf '%s\n' ./*.c | grep -v mat73 |
    compile -I. -I"$prefix/include" "${has[@]/#/-DHAVE_}" -DMATIO_PLATFORM='""' -DSIZEOF_DOUBLE=8 \
      -include "$here/hdf5/reserve.h"
  archive matio
  cp matio.h matio_pubconf.h "$prefix/include"
}

# Arguments: the archive's name, then instruction sets. Through libtool this takes twice as long.
build_fftw() {
  local name=$1 unit options=()
  shift
  unpack fftw3
  [[ $triplet != *mingw* ]] || options=(--with-our-malloc)
  [[ $name == fftw3 ]] || options+=(--enable-float "${@/#/--enable-}")
  ./configure --host="$triplet" --disable-fortran "${options[@]}" \
    CFLAGS="${flags[*]}" 2>&1
  for unit in "$@"; do
    printf '%s\n' {dft,rdft}/simd/"$unit"/*.c | compile -I. "${unit_flags[$unit]}"
  done
  find api kernel simd-support reodft dft rdft -name '*.c' -not -path '*/simd/*' | compile -I.
  archive "$name"
  cp api/fftw3.h "$prefix/include"
  cp COPYING "$prefix/licences/fftw.txt"
}

! is_complete "$prefix" || exit 0
is_complete "$sources" || (download)
work=$(mktemp -d)
trap 'is_complete "$prefix" || tail -20 "$work/log" >&2; rm -rf "$work"' EXIT
case $triplet in
x86_64*mingw*) vector_units=(sse2 avx) flags+=(-DWIN32_LEAN_AND_MEAN "-Wa,-muse-unaligned-vector-move") ;;
x86_64*) vector_units=(sse2 avx) ;;
aarch64*) vector_units=(neon) ;;
*) vector_units=() ;;
esac
{
  build_zlib
  build_md5
  build_cfitsio
  build_wcslib
  build_fftw fftw3f "${vector_units[@]}"
  flags+=(-Og) # double precision serves only short transforms, and HDF5 only finds the bytes
  build_fftw fftw3
  build_hdf5
  build_matio
} >"$work/log"
echo "${packages[*]}" >"$prefix/complete"
