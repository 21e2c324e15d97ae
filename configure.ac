dnl configure finds the compiler and the libraries, and writes config.mak and config.h.
dnl The rules are in the hand-written Makefile, which runs this when it needs to.
AC_PREREQ([2.69])
AC_INIT([logpond], [0.2.0])
AC_CONFIG_SRCDIR([src/reactor/reactor.h])

dnl LOGPOND_LIBRARY(PKG-CONFIG-NAME, DEBIAN-PACKAGE, [OTHER-REMEDY])
AC_DEFUN([LOGPOND_LIBRARY], [
AC_MSG_CHECKING([for $1])
AS_IF([$PKG_CONFIG --exists $1], [AC_MSG_RESULT([yes])], [
    AC_MSG_RESULT([no])
    AC_MSG_ERROR([$1 is missing; install the package $2, or run "make deps"$3])])
LIBRARY_CFLAGS="$LIBRARY_CFLAGS $($PKG_CONFIG --cflags $1)"
LIBS="$LIBS $($PKG_CONFIG --libs $1)"])

dnl LOGPOND_OPTIONAL(FEATURE, PKG-CONFIG-NAME, DEBIAN-PACKAGE)
dnl Defines HAVE_FEATURE, unless --without-FEATURE is given. Then src/sink/FEATURE/,
dnl src/FEATURE/, tests/FEATURE/ and tests/unit/FEATURE_* are not built.
AC_DEFUN([LOGPOND_OPTIONAL], [
AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [build without $2])])
AS_IF([test "$with_$1" != no], [
    LOGPOND_LIBRARY([$2], [$3], [, or configure --without-$1])
    AC_DEFINE(AS_TR_CPP([HAVE_$1]), [1], [Defined if $2 is linked.])], [LEFT_OUT="$LEFT_OUT $1"])
AC_SUBST([LEFT_OUT])])

dnl LOGPOND_FIRST_FLAG(VARIABLE, CANDIDATES)
dnl Adds to VARIABLE the first candidate that builds a program with no warning, if any does.
AC_DEFUN([LOGPOND_FIRST_FLAG], [
given_cflags=$CFLAGS given_cppflags=$CPPFLAGS
for flag in $2; do
    AC_MSG_CHECKING([whether $CC takes $flag])
    CFLAGS="-O2 -Werror -U_FORTIFY_SOURCE $flag" CPPFLAGS=
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <stdio.h>]])],
                   [AC_MSG_RESULT([yes]); $1="$$1 $flag"; break], [AC_MSG_RESULT([no])])
done
CFLAGS=$given_cflags CPPFLAGS=$given_cppflags
AC_SUBST([$1])])

dnl Line numbers serve backtraces and profiles, and a full -g takes a sixth longer to build.
: "${CFLAGS=-g1}"
AC_CHECK_TOOLS([CC], [gcc cc clang])
AS_IF([test -z "$CC"],
      [AC_MSG_ERROR([a C compiler is missing; install the package gcc, or run "make deps"])])
AC_PROG_CC
AC_CHECK_TOOL([AR], [ar])
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config])
AS_IF([test -z "$PKG_CONFIG"],
      [AC_MSG_ERROR([pkg-config is missing; install the package pkg-config, or run "make deps"])])

LOGPOND_FIRST_FLAG([FORTIFY], [-D_FORTIFY_SOURCE=3 -D_FORTIFY_SOURCE=2])
LOGPOND_FIRST_FLAG([HARDENING], [-fstack-protector-strong])
LOGPOND_FIRST_FLAG([HARDENING], [-fstack-clash-protection])
LOGPOND_FIRST_FLAG([HARDENING], [-fcf-protection -mbranch-protection=standard])

dnl One line adds a library: "make deps" installs every development package that is named here.
dnl libev alone has no pkg-config file.
AC_CHECK_LIB([ev], [ev_run], [],
             [AC_MSG_ERROR([libev is missing; install the package libev-dev, or run "make deps"])])
LOGPOND_LIBRARY([inih], [libinih-dev])
LOGPOND_LIBRARY([openssl], [libssl-dev])
LOGPOND_LIBRARY([libpcre2-8], [libpcre2-dev])
LOGPOND_LIBRARY([sqlite3], [libsqlite3-dev])
LOGPOND_LIBRARY([zlib], [zlib1g-dev])
LOGPOND_LIBRARY([libzstd], [libzstd-dev])
LOGPOND_OPTIONAL([kafka], [rdkafka], [librdkafka-dev])
LOGPOND_OPTIONAL([systemd], [libsystemd], [libsystemd-dev])
LOGPOND_OPTIONAL([postgresql], [libpq], [libpq-dev])
LOGPOND_OPTIONAL([web], [libmicrohttpd], [libmicrohttpd-dev])
AS_IF([test "$with_web" = no], [LEFT_OUT="$LEFT_OUT net/http input/http" with_protobuf=no],
      [LOGPOND_LIBRARY([gnutls], [libgnutls28-dev], [, or configure --without-web])])
LOGPOND_OPTIONAL([http], [libcurl], [libcurl4-openssl-dev])
LOGPOND_OPTIONAL([protobuf], [libprotobuf-c], [libprotobuf-c-dev])
AS_IF([test "$with_protobuf" = no], [LEFT_OUT="$LEFT_OUT input/http/protobuf"],
      [LOGPOND_LIBRARY([snappy], [libsnappy-dev], [, or configure --without-protobuf])])
AC_SUBST([LIBRARY_CFLAGS])

dnl When make runs configure, the flags of that one run must not become the defaults.
AC_ARG_ENABLE([saved-flags],
    [AS_HELP_STRING([--disable-saved-flags], [use CFLAGS, CPPFLAGS and LDFLAGS for the checks only])])
AS_IF([test "$enable_saved_flags" = no], [CFLAGS=-g1 CPPFLAGS= LDFLAGS=])

dnl Folders are left for make to expand, since it may be given another prefix.
AS_IF([test "$sysconfdir" = '${prefix}/etc'], [sysconfdir='${system_prefix}/etc'])
AH_TOP([/* Code includes this as "build_config.h": the copy in which make has filled in the folders. */
#pragma once

#define LOGPOND_VERSION PACKAGE_VERSION
#define SYSCONFDIR "@sysconfdir@"])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([config.mak])
AC_OUTPUT
