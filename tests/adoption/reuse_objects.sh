#!/bin/sh
# The C++ compiler of these tests. They build ptxbind several times over, so for its own sources this copies
# the object that the tests' build has compiled from the same text. Everything else is really compiled, and so
# are the sources that a build option changes. With PTXBIND_TEST_COMPILE_ALL=1 nothing is copied.
previous=
for word; do
  case $previous in
    -o) output=$word ;;
    -c) source=$word ;;
  esac
  [ "$word" = -DPTXBIND_IGNORE_ENVIRONMENT ] && PTXBIND_TEST_COMPILE_ALL=1
  previous=$word
done

if [ -z "$PTXBIND_TEST_COMPILE_ALL" ] && [ -f "$source" ]; then
  object=${output#subprojects/ptxbind/}
  folder=${object%/*}
  # A library's folder of objects is named after its static or its shared file.
  for built in "$PTXBIND_TEST_BUILD/$object" "$PTXBIND_TEST_BUILD/${folder%.a.p}".so.*.p/"${object##*/}"; do
    [ -f "$built" ] && exec cp "$built" "$output"
  done
fi
exec $PTXBIND_TEST_CXX "$@"
