#!/usr/bin/env bash
# Stands in for the host compiler, whose command line is the only complete account of a target's definitions.
# In place of an object file it writes a script that runs `COMMAND generate ARGUMENTS...` with those
# definitions and include paths: `bash FILE COMMAND ARGUMENTS...`. The arguments must have a `--` in them.
set -eu
names=() paths=() headers=()
declare -A definitions=()

while (($#)); do
  word=$1
  shift
  case $word in
    -o) output=$1; shift; continue ;;
    -Wp,*) IFS=, read -ra words <<<"${word#-Wp,}"; set -- "${words[@]}" "$@"; continue ;;
    -[DUI] | -isystem | -iquote | -idirafter | -include) flag=$word value=$1; shift ;;
    -[DUI]*) flag=${word:0:2} value=${word:2} ;;
    *)
      [[ $word =~ ^(-isystem|-iquote|-idirafter|-include)(/.*) ]] || continue
      flag=${BASH_REMATCH[1]} value=${BASH_REMATCH[2]} ;;
  esac
  # As for the host, the last word on a name decides.
  name=${value%%[=(]*}
  case $flag in
    -D) names+=("$name"); definitions["$name"]=$value ;;
    -U) definitions["$name"]= ;;
    -include) [[ $value == /* || ! -f $value ]] || value=$PWD/$value; headers+=(-include "$value") ;;
    *) [[ $value == /* ]] || value=$PWD/$value; paths+=("-I$value") ;;
  esac
done

flags=("${paths[@]}")
for name in "${names[@]}"; do
  [[ -z ${definitions["$name"]} ]] || flags+=("-D${definitions["$name"]}")
  definitions["$name"]=
done
echo "exec \"\$1\" generate ${flags[*]@Q} \"\${@:2}\" ${headers[*]@Q}" >"$output"
