#!/usr/bin/env bash
# test_gpu_check.sh BUILD: rehearses tools/gpu-check on the emulator, as from a carried build. CUB,
# PyTorch and compute-sanitizer need a GPU, so scripts take their places.
set -eu
# shellcheck source=tests/support/expect.sh
. "$(dirname "$0")/../../support/expect.sh"
programs=$scratch/carried/bin

# stand_in PATH COMMANDS
stand_in() {
    rm -f "$1"
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

mkdir -p "$programs" "$scratch/path" "$scratch/no-vendors"
ln -s "$1"/bin/{equigrad,large_tensor,llama,lm,matvec,tagger,transformer,tree} "$programs/"
stand_in "$programs/cub" 'echo copy 1000000 ms; echo sum 0.000001 ms'
stand_in "$scratch/path/compute-sanitizer" "[ \"\$2\" != \"\$FAILING_TOOL\" ]"
stand_in "$scratch/path/python3" false
# The emulator's cuBLAS is a plain loop, which no emulated kernel can match.
stand_in "$programs/equigrad" "[ \$1 = bench ] || exec '$1/bin/equigrad' \"\$@\"
'$1/bin/equigrad' \"\$@\" | sed 's/^matmul.vendor .*/matmul.vendor 1000000 ms/'"

gpu_check=(env "PATH=$scratch/path:$PATH" "OCL_ICD_VENDORS=$scratch/no-vendors"
    "$(dirname "$0")/../../../tools/gpu-check" --report "$scratch/report")
rehearsal=("${gpu_check[@]}" --from "$scratch/carried" --elements 10000 --ops tanh)

expect 0 '^passed +Check on cuda' "${rehearsal[@]}"
for line in '^NOTE .*nothing here ran on a GPU' '^passed +Case files on cuda' '^not run +opencl' \
    '^passed +Fused graphs on cuda' '^passed +Random graphs on cuda' '^passed +Vendor products on cuda' \
    '^tanh .*target 0.90x: met' '^sum .*which is slow' '^cumsum .*no peer' \
    "^matmul .*x cuBLAS's speed; target" "^deep .*x cuBLAS's speed" \
    '^--weights q4 on cuda: logits: [0-9a-f]{16}$' '^passed +Decoding with --weights q4' '^generating 2: ' \
    '^matvec.q4.int8 .*: met' '^training .*no peer' '^decoding .*no peer' \
    '^passed +The target for '{maps,products,matrix} '^not run +The target for '{training,decoding} \
    '^passed +Replaying a transformer on cuda' '^passed +A tensor' '^passed +compute-sanitizer racecheck'; do
    expect 0 "$line" cat "$scratch/report"
done
order=$(sed -n 's/^== \(.*\) on cuda$/\1/p' "$scratch/report" | paste -sd ,)
expect 0 '^Digest,Training tree,Training tagger,Training lm,Replaying a transformer,Scoring with llama,Tuning llama,Timings,' echo "$order"

# Other weights fail their step. The report has each verdict by the time that the next step runs.
stand_in "$programs/tagger" "exec '$1/bin/tagger' \"\$@\" --seed \${#EQUIGRAD_BACKEND}"
stand_in "$programs/llama" "echo logits: \$EQUIGRAD_BACKEND"
stand_in "$programs/cub" "cp '$scratch/report' '$scratch/midway'; echo copy 0.000001 ms"
stand_in "$scratch/path/python3" "case \$2 in
train) echo training 1000000 ms 99 loss ;;
decode) echo decoding 1 ms ;;
esac"
expect 1 '^FAILED +compute-sanitizer racecheck' env FAILING_TOOL=racecheck "${rehearsal[@]}"
also '^FAILED +The target for maps'
also '^FAILED +The target for matrix times vector'
also "^FAILED +The target for training: our loss is [0-9.]+, but PyTorch's is 99"
expect 0 '^FAILED +Training tagger on cuda' cat "$scratch/midway"
also "weights on cuda are not the CPU's"
also "logits on cuda are not the CPU's"
also '^passed +Training lm on cuda'
ln -sf "$1"/bin/{equigrad,llama} "$programs/"

expect 1 '^FAILED +Devices' env CUDA_VISIBLE_DEVICES= "${rehearsal[@]}"
never '^passed .* on cuda'

# A build with no CUDA backend is no pass, and ends the run.
expect 1 '^FAILED +Build' env CUDA_HOME=/nowhere CMAKE_OPTIONS=-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON \
    "${gpu_check[@]}"
also 'no CUDA backend to check'
never '^== Devices'
