#!/usr/bin/env bash
# test_case_files.sh EQUIGRAD: how case files are read and judged.
set -eu
# shellcheck source=tests/support/expect.sh
. "$(dirname "$0")/../support/expect.sh"
equigrad=$1

cat >"$scratch/clean.json" <<'JSON'
{"format": 1, "cases": [
  {"name": "two rows", "op": "cumsum", "attrs": {"axis": 1},
   "inputs": [{"shape": [2, 2], "data": [-0, 2, 3, 4]}],
   "output": {"shape": [2, 2], "batch": 1, "data": [-0, 2, 3, 7]},
   "upstream": [1, 1, 1, "inf"], "gradients": [[2, 1, "inf", "inf"]],
   "tolerance": {"output": {"rel": 0, "abs": 0}, "gradients": {"rel": 1e-6, "abs": 0}}}
]}
JSON

# edited SED_SCRIPT [OPTION...]
edited() {
    sed "$1" "$scratch/clean.json" >"$scratch/edited.json"
    "$equigrad" check --backends cpu,reference --cases "$scratch/edited.json" "${@:2}"
}

expect 0 '^1 passed, 0 failed' edited ''
expect 0 '^2 passed, 0 failed' edited '' "$scratch/clean.json"
expect 0 '^1 passed, 0 failed' edited '1s/^/\xef\xbb\xbf\r\n/; s/$/\r\n\r/'
expect 0 '^1 passed, 0 failed' edited '/upstream/d; s/"tolerance.*/"tolerance": {}}/'

expect 1 'case 1 \("two rows"\): cumsum\(v0, axis=1\) of \{2,2\}' edited 's/3, 7/3, 7.000001/'
expect 1 'value, element 0: got -0, want 0' edited 's/-0, 2, 3, 7/0, 2, 3, 7/'
expect 1 'gradient of input 0, element 1: got 1, want 1.00001' edited 's/\[\[2, 1,/[[2, 1.00001,/'
expect 1 'element 3: got inf, want nan' edited 's/"inf"\]\]/"nan"]]/'
expect 1 'shape \{2,2\}, but the case has \{4\}' edited '/output": {"shape/s/2, 2\]/4]/'

case='edited.json: case 1 \("two rows"\): '
expect 2 "${case}unknown op \"cumulate\"" edited 's/cumsum/cumulate/'
expect 2 "${case}unknown key \"upstrem\"" edited 's/upstream/upstrem/'
expect 2 "${case}unknown key \"c\" in \"attrs\"" edited 's/"axis": 1/"axis": 1, "c": 2/'
expect 2 "${case}unknown key \"relative\"" edited 's/"rel"/"relative"/'
expect 2 "${case}an \"axis\" must be given" edited 's/"axis": 1/"axis": 0.5/'
expect 2 "${case}cumsum: axis 2 is out of range" edited 's/"axis": 1/"axis": 2/'
expect 2 "$case.*has 3 numbers, but shape \{2,2\} holds 4" edited 's/2, 3, 4/2, 3/'
expect 2 "${case}element 3 of .* must be a number" edited 's/3, 4/3, null/'
expect 2 "$case.*not negative" edited 's/\[2, 2\]/[2, -2]/'
expect 2 "$case.*too large" edited 's/\[2, 2\]/[4294967296, 4294967296]/'
expect 2 "$case\"upstream\" goes with \"gradients\"" edited 's/"upstream": [^]]*\],//'
expect 2 '"format" must be 1' edited 's/"format": 1/"format": 2/'
expect 2 'one case or more' edited '2,6d'
expect 2 'edited.json: line [0-9]+, column' edited '7d'
expect 2 'edited.json: line 2, .*duplicate' edited 's/"op"/"name"/'
expect 2 'line 5, .*in quotes' edited 's/"inf"/Infinity/'
expect 2 'save it as UTF-8' edited '1s/^/\xff\xfe/'
expect 2 'nothing was compared' edited '' --ops sin
expect 2 'absent.json: No such file' "$equigrad" check --cases "$scratch/absent.json"
expect 2 'Is a directory' "$equigrad" check --cases "$scratch"

by_reference='s/"output": {"shape.*/"output": "reference",/; s/"gradients": \[.*//'
expect 0 '^cumsum +1 +ok ' edited "$by_reference"'; s/"inf"/1/; s/"tolerance.*/"derivative": true}/'
expect 2 "$case\"tolerance\" does not go with" edited "$by_reference"
expect 2 "$case\"derivative\" needs" edited '/upstream/d; s/"op"/"derivative": true, "op"/'
expect 2 "$case\"derivative\" must be true or false" edited 's/"op"/"derivative": 1, "op"/'

cat >"$scratch/clean.json" <<'JSON'
{"format": 1, "cases": [{"name": "a square", "steps": [
  {"shape": [2], "data": [3, -4]},
  {"op": "mul", "args": [0, 0], "output": {"shape": [2], "data": [9, 16]}},
  {"shape": [], "data": [0.5]},
  {"op": "vjp", "args": [1, 0, 2], "output": {"shape": [2], "data": [3, -4]}},
  {"op": "backward_twice", "args": [1, 0, 2], "output": {"shape": [2], "data": [6, -8]}}]}]}
JSON
case='edited.json: case 1 \("a square"\): '
expect 0 '^graphs +1 ' edited ''
expect 0 '^1 passed' edited '' --ops mul
expect 2 'nothing was compared' edited '' --ops add
expect 1 't4, element 1: got -8, want -4' edited 's/6, -8/6, -4/'
expect 2 "${case}step 1: unknown op \"cbrt\"" edited 's/mul/cbrt/'
expect 2 "${case}step 1: \"args\" must be a list of 2" edited 's/\[0, 0\]/[0]/'
expect 2 "${case}step 1: .*earlier steps" edited 's/\[0, 0\]/[0, 1]/'
expect 2 "${case}step 3: vjp: upstream has shape" edited 's/\[\], "data": \[0.5/[3], "data": [1, 1, 1/'
expect 2 "${case}step 4: .*must be an input" edited '/backward/s/1, 0, 2/1, 1, 2/'
expect 2 "${case}step 3: if one" edited '/vjp/s/"output.*/"output": "reference"},/'
expect 2 "${case}no step has an" edited 's/, "output": {[^}]*}//'

# one_case OP ATTRIBUTES OUTPUT [INPUTS]: the input is a matrix, unless others are given.
one_case() {
    cat >"$scratch/one.json" <<JSON
{"format": 1, "cases": [{"op": "$1", "attrs": {$2}, "output": $3,
 "inputs": [${4-$matrix}]}]}
JSON
    "$equigrad" check --backends cpu --cases "$scratch/one.json"
}

# tensor SIZES BATCH DATA
tensor() {
    echo "{\"shape\": [$1], \"batch\": $2, \"data\": [$3]}"
}

gives() {
    expect 0 '^1 passed' one_case "$1" "$2" "$(tensor "$3" "$4" "$5")" "${@:6}"
}

refuses() {
    expect 2 "$3" one_case "$1" "$2" '"reference"' "${@:4}"
}

matrix=$(tensor 2,3 1 1,2,3,6,5,4)
one=$(tensor '' 1 1)
gives pick '"indices": 1' 3 1 6,5,4
gives pick '"axis": -1, "indices": [2, 0]' 2 2 3,4,1,6
gives take '"indices": [1]' 1,3 1 6,5,4
gives take '"axis": 1, "indices": [[0, 0], [2, 1]]' 2,2 2 1,1,6,6,3,2,4,5
gives take "\"axis\": 1, \"indices\": $(tensor 1,1 1 2)" 2,1,1 1 3,4
gives hinge '"axis": 1, "indices": [2, 2]' 2 1 0,5
gives hinge '"axis": 1, "indices": [2, 2, 0, 0]' 2 2 0,5,5,0
gives hinge '"axis": 1, "indices": [[2, 2], [0, 0]]' 2 2 0,5,5,0
gives hinge '"axis": 1, "indices": [0]' 2 1 5,0
gives transpose '' 3,2 1 1,6,2,5,3,4
gives max '' 3 1 6,5,4
gives sum '"axes": -1' 2 1 6,15
gives max_pool2d '"window": 2' 1,2 1 6,5
gives kmax_pool '"k": 1' 2,1 1 3,6
gives fold_rows '' 1,3 1 7,7,7
gives constant '"shape": [], "batch": 2, "value": "-inf"' '' 2 '"-inf","-inf"' ''
gives add_n '' '' 1 127 "$(printf "$one,%.0s" {1..126})$one"

refuses add_n '' '"inputs" must be a list of 1 to 127 for add_n' ''
refuses conv2d '' '"inputs" must be a list of 2 to 3 for conv2d'
refuses pick '' '"indices" must be given'
refuses take '"indices": [[0, 1], [1]]' 'lists of one length'
refuses take '"indices": [0.5]' 'element 0 of "indices" must be a whole number'
refuses take '"indices": [0, 4294967296]' 'element 1 of "indices" must be a whole number'
refuses take '"indices": [2]' 'take: index 2'
refuses hinge '"axis": 2, "indices": [0]' 'hinge: axis 2'
refuses max_pool2d '"window": [1, 2, 3]' '"window", as one whole number or a list of two'
refuses max_pool2d '"window": 1, "padding": "full"' '"padding" must be "valid" or "same"'
refuses moment '"axes": [0], "order": [2]' 'the whole number "order"'
refuses reshape '"shape": [1, 1, 1, 1, 1, 1, 1, 2, 3]' '"shape", as a list of up to 8 sizes'
refuses poisson_loss '' 'the number "count"'
refuses poisson_loss '"count": 1' 'unknown key "count"' "$one,$one"
