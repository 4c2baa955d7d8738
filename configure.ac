AC_INIT
AC_CONFIG_SRCDIR([include/cairs.h])

AC_PROG_CC
AC_CHECK_TOOL([AR], [ar], [ar])
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
AC_CHECK_PROG([CCACHE], [ccache], [ccache])
AC_ARG_VAR([CCACHE], [compiler cache; env for none])
AC_ARG_VAR([PKG_CONFIG], [path to pkg-config])
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config])
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing; 'make setup' installs it])])

PACKAGES="zlib libdeflate libzstd jansson"
for package in $PACKAGES; do
    AC_MSG_CHECKING([for $package])
    $PKG_CONFIG --exists $package || AC_MSG_ERROR([$package is missing; 'make setup' installs it])
    AC_MSG_RESULT([$($PKG_CONFIG --modversion $package)])
done

AC_ARG_WITH([sqlite], [AS_HELP_STRING([--without-sqlite], [do not read .bgi indexes])])
AC_MSG_CHECKING([for sqlite3])
AS_IF([test "$with_sqlite" != no && $PKG_CONFIG --exists sqlite3],
      [AC_MSG_RESULT([yes]); PACKAGES="$PACKAGES sqlite3"; FEATURES=-DCAIRS_HAVE_SQLITE],
      [test "$with_sqlite" = yes], [AC_MSG_ERROR([sqlite3 is missing])],
      [AC_MSG_RESULT([no])])

AC_SUBST([PACKAGES])
AC_SUBST([FEATURES])
AC_SUBST([PACKAGE_CFLAGS], [$($PKG_CONFIG --cflags $PACKAGES)])
AC_SUBST([PACKAGE_LIBS], [$($PKG_CONFIG --libs $PACKAGES)])
AC_SUBST([TARGET], [$($CC -dumpmachine)])
AC_CONFIG_FILES([config.mk:lib/api/config.mk.in])
AC_OUTPUT
