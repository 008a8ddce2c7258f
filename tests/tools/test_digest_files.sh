#!/usr/bin/env bash
# test_digest_files.sh EQUIGRAD DIGEST: how digests are saved and read.
set -eu
# shellcheck source=tests/support/expect.sh
. "$(dirname "$0")/../support/expect.sh"
equigrad=$1

# The committed digest has every op. Save it again after adding one.
expect 0 ' passed, 0 failed$' "$equigrad" check --backends cpu --save-digest "$scratch/all"
expect 0 identical diff --report-identical-files "$2" "$scratch/all"

# An op's hash is the same whichever others are there.
grep -E '^(#|equigrad|numerics|ceil|add_const|end)' "$2" >"$scratch/clean"
expect 0 '^2 passed' "$equigrad" check --backends cpu --ops ceil,add_const --save-digest "$scratch/two"
expect 0 identical diff --report-identical-files "$scratch/clean" "$scratch/two"

# edited SED_SCRIPT [OPTION...]
edited() {
    sed -E "$1" "$scratch/clean" >"$scratch/edited"
    "$equigrad" check --backends cpu --against "$scratch/edited" "${@:2}"
}

expect 0 '^2 passed, 0 failed; [0-9]+ ops skipped' edited ''
also '^sin +0 +skipped: the digest does not have it'
expect 0 '^2 passed' edited '1d; 2s/^/\xef\xbb\xbf/; s/$/\r\n\r/'
expect 0 '^2 passed' edited 'H; $!d; x; s/\n/\r/g'
expect 0 '^2 passed' edited 's/ +([0-9a-f]{16})/\t\U\1  # a comment/'
expect 0 '^frobnicate +0 +skipped: this version does not have it' edited 's/^ceil/frobnicate/'

# In a digest of another version, an op whose bits changed fails, and the version is named as the cause.
expect 0 'numerics version 99, and this build' edited 's/^numerics .*/numerics 99/'
changed='s/^numerics .*/numerics 99/; s/^ceil .*/ceil 0123456789abcdef/'
expect 1 '^1 passed, 1 failed' edited "$changed" --json "$scratch/report"
also '^ceil .* other version +DIFFER$'
also '^add_const .* same$'
also "^Other bits in numerics version [0-9]+ than in the digest's version 99: ceil$"
never 'At fault|WRONG|more failures'
expect 0 '"kind": "numerics"' cat "$scratch/report"

# A device that lacks today's bits is still at fault.
EQUIGRAD_TEST_FAULT=ulp expect 1 '^cosh .* other version +WRONG +DIFFER$' edited "$changed; s/^ceil/cosh/" --backends faulty
also '^At fault: cosh on faulty:0'
never 'At fault: .* on cpu'

expect 1 '^MISMATCH in ceil on cpu:0' edited 's/^ceil .*/ceil 0123456789abcdef/' --save-failures "$scratch/none"
also 'but should be 0123456789abcdef'
also '^add_const .* same$'
also 'none was not written'
expect 1 '^0 passed, 1 failed' bash -c "$(sed -n 's/^    reproduce: //p' "$scratch/output")"
expect 1 'reference:0: the device is not bit-exact' edited '' --backends reference
expect 1 'all was not written' "$equigrad" check --backends reference --ops ceil --save-digest "$scratch/all"
expect 0 identical diff --report-identical-files "$2" "$scratch/all"

expect 2 'nothing was compared' edited '4,5d'
expect 2 'edited: it has no hash of sin' edited '' --ops sin,ceil
expect 2 'edited: line 5: the file is cut short' edited '6d'
expect 2 'edited: line 5: the hash of ceil must be 16 hex digits' edited '6d; 5s/...$//'
expect 2 'edited: line 4: the hash of add_const must be' edited '4s/.$/g/'
expect 2 'edited: line 5: add_const is listed twice' edited 's/^ceil/add_const/'
expect 2 'edited: line 4: "<<<<<<<" is not the name' edited '4i<<<<<<< HEAD'
expect 2 'edited: line 5: "x" is one word too many' edited '5s/$/ x/'
expect 2 'edited: line 5: "x" is one word too many' edited '5s/$/ x/; s/$/\r/'
expect 2 'edited: line 5: "x" is one word too many' edited '5s/$/ x/; H; $!d; x; s/\n//; s/\n/\r/g'
expect 2 'edited: line 7: there is more after' edited '6p'
expect 2 'edited: line 3: "numerics" and its version' edited '3d'
expect 2 'edited: line 2: the format is 2' edited '2s/1/2/'
expect 2 'edited: line 2: not a digest' edited '2d'
expect 2 'edited: line 1: .*UTF-16' edited 's/./&\x00/g'
expect 2 'edited: the file holds no digest' edited 'd'
expect 2 'absent: No such file' "$equigrad" check --against "$scratch/absent"
expect 2 'Is a directory' "$equigrad" check --against "$scratch"

# A digest of numerics version 1 opens whole. Exactly the ops whose hashes have changed since fail.
old=$(dirname "$0")/../digest_numerics1.txt
mapfile -t moved < <(grep -E ' [0-9a-f]{16}$' "$old" | grep -vxFf "$scratch/all" | cut -d ' ' -f 1)
kept=$(($(grep -cE ' [0-9a-f]{16}$' "$old") - ${#moved[@]}))
expect $((${#moved[@]} > 0)) "^$kept passed, ${#moved[@]} failed" "$equigrad" check --backends cpu --against "$old"
never 'At fault|this version does not have it'
for op in "${moved[@]}"; do
    also "^Other bits in .* the digest's version 1:.* $op( |\$)"
done
