#!/usr/bin/env bash
# Prints the manual page. Its verbs and options are those of the program's own --help.
# usage: man_page.sh PROGRAM
set -euo pipefail
program=$1

cat <<END
.TH ECTYPE 1 "" "$("$program" --version)" "User Commands"
END
cat <<'END'
.nh
.ad l
.SH NAME
ectype \- a read-only, in-memory SQL cache that follows a database's change log
.SH SYNOPSIS
.B ectype
.IR VERB " [" OPTION ...]
.SH DESCRIPTION
.B ectype serve
keeps a live copy of a database in memory, and PostgreSQL clients query it. The other verbs fill, check and manage
that copy. An option is also a variable: \fB\-\-max\-connections\fR is \fBECTYPE_MAX_CONNECTIONS\fR.
Defaults are in brackets.
.SH VERBS
END
for verb in $("$program" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'); do
    echo ".SS ectype $verb"
    "$program" "$verb" --help | sed -E -e 's/\\/\\e/g; s/^[.'\'']/\\\&&/' \
        -e 's/^(usage:| {6}) (ectype .*)/\\fB\2\\fR\n.br/; s/^Only targets:/.br\n&/' \
        -e 's/^  (--[a-z-]+)( [A-Z][^ ]*)? +(.*)/.TP\n\\fB\1\\fI\2\\fR\n\3/' -e 's/^$/.PP/; s/-/\\-/g'
done
cat <<'END'
.SH SIGNALS
SIGTERM and SIGINT make a node take a checkpoint and exit. SIGHUP makes it read its users and certificates again.
.SH EXIT STATUS
0 when done, 1 for a failure, 2 for wrong usage, and 3 if only some tables failed.
.SH FILES
The Debian package's service reads \fI/etc/ectype/ectype.yml\fR, and keeps its data in \fI/var/lib/ectype\fR.
.SH SEE ALSO
.BR psql (1),
and the manual in \fIshare/doc/ectype\fR under the prefix of the installation.
END
