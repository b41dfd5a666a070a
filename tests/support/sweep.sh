#!/bin/sh
# sweep.sh SCRIPT: runs the script again and again, with $FAIL making the next system call of sbx's fail each time,
# until there is none left. The script makes ../armed for as long as calls are to be counted. Prints each line that the
# runs have printed, once.
call=0
while :; do
  rm -f ../armed
  FAIL="failing $PWD/../armed $call 5" timeout 20 sh -c "$1" 3>../call 2>../errors
  [ $? != 124 ] || echo "it hangs after a failed $(cat ../call)"
  [ -s ../call ] || { [ $call != 0 ] || echo "no call was made to fail"; break; }
  call=$((call + 1))
done | sort -u
