# Joins the timings in files named cuda, opencl, cub and pytorch, and holds CUDA's to their targets.
# A timing is "NAME TIME ms", perhaps with "N bytes" or "X loss" after it. The variable `elements` is
# the size of the copy. Each target's verdict, a tab and its text go to the file `verdicts`.
{
    who = FILENAME
    sub(/.*\//, "", who)
}

$1 == "generating" && $4 ~ /^tokens\/s/ && $3 + 0 > 0 {
    time[who, "decoding"] = 1000 / $3
}

$3 == "ms" && $2 ~ /^[0-9.]+$/ && $2 > 0 {
    time[who, $1] = $2
    extra[who, $1] = $4
    if (who == "cuda" && $1 ~ /^(matmul|matmul\/4|vectors?|deep)$/)
        products[++product_count] = $1
    else if (who == "cuda" && $1 ~ /^matvec\./)
        matvecs[++matvec_count] = $1
    else if (who == "cuda" && $1 !~ /\.vendor$|^training$/)
        ops[++count] = $1
}

function cell(who, op) {
    return (who, op) in time ? time[who, op] : "-"
}

# The quicker of two peers' times, or 0 if neither was measured.
function best(one, other) {
    return one == "-" ? other + 0 : other == "-" || one + 0 < other + 0 ? one + 0 : other + 0
}

# Notes our speed over the peer's, which is 0 if that was not measured, and returns a remark.
function hold(target, op, share) {
    if (!share)
        return "no peer was measured"
    if (!(target in lowest) || share < lowest[target]) {
        lowest[target] = share
        slowest[target] = op
    }
    return sprintf("%.3fx %s; target %.2fx: %s", share, peer[target], least[target],
                   share >= least[target] ? "met" : "MISSED")
}

function define(target, wanted, against) {
    targets[++target_count] = target
    least[target] = wanted
    peer[target] = against
}

# These have no target, so a slow one is only flagged.
function beside_cub(op, limit, ratio) {
    if (!(("cub", op) in time))
        return "no peer was measured"
    ratio = time["cuda", op] / time["cub", op]
    limit = op == "cumsum" ? 1.6 : 1.2
    return sprintf("%.2fx CUB's time%s", ratio, ratio <= limit ? "" : ", which is slow")
}

function beside_pytorch(op) {
    if (("cuda", op) in time)
        printf row, op, cell("cuda", op), cell("opencl", op), "-", cell("pytorch", op),
               hold(op, op, best(cell("pytorch", op), "-") / time["cuda", op])
}

# A step that ends at another loss is not the same work.
function losses_differ(ours, theirs) {
    ours = extra["cuda", "training"]
    theirs = extra["pytorch", "training"]
    return ours !~ /^[0-9.]+$/ || theirs !~ /^[0-9.]+$/ || (ours - theirs) ^ 2 > (0.01 * theirs) ^ 2
}

function judge(target) {
    if (!(target in lowest))
        return sprintf("not run\tThe target for %s: our time or its peer's is missing", target)
    if (target == "training" && losses_differ())
        return sprintf("FAILED\tThe target for training: our loss is %s, but PyTorch's is %s",
                       extra["cuda", "training"], extra["pytorch", "training"])
    return sprintf("%s\tThe target for %s, %.2fx %s: %s has %.3fx",
                   lowest[target] >= least[target] ? "passed" : "FAILED", target, least[target],
                   peer[target], slowest[target], lowest[target])
}

END {
    define("maps", 0.9, "a copy's bandwidth")
    define("products", 0.9, "cuBLAS's speed")
    define("matrix times vector", 0.85, "a copy's bandwidth")
    define("training", 1, "PyTorch's speed")
    define("decoding", 1, "PyTorch's speed")
    copy = best(cell("cub", "copy"), cell("pytorch", "copy"))

    row = "%-16s %10s %10s %10s %10s  %s\n"
    printf row, "ms", "cuda", "opencl", "CUB", "PyTorch", ""
    printf row, "copy", "-", "-", cell("cub", "copy"), cell("pytorch", "copy"), "the quicker is the peer"
    for (i = 1; i <= count; i++) {
        op = ops[i]
        printf row, op, cell("cuda", op), cell("opencl", op), cell("cub", op), cell("pytorch", op),
               op ~ /^(sum|argmax|cumsum)$/ ? beside_cub(op) : hold("maps", op, copy / time["cuda", op])
    }
    printf row, "index", "-", "-", cell("cub", "index"), "-", "CUB's ArgMax without the one-hot output"
    # A copy reads and writes 4 bytes of each element.
    for (i = 1; i <= matvec_count; i++) {
        op = matvecs[i]
        printf row, op, cell("cuda", op), cell("opencl", op), "-", "-",
               hold("matrix times vector", op, extra["cuda", op] / time["cuda", op] * copy / (8 * elements))
    }
    beside_pytorch("training")
    beside_pytorch("decoding")

    # Our cuBLAS is pedantic, and PyTorch's may choose quicker kernels in float32.
    row = "%-16s %10s %10s %10s %10s %10s %10s  %s\n"
    printf "\n" row, "ms", "cuda", "cuBLAS", "PyTorch", "TF32", "opencl", "CLBlast", ""
    for (i = 1; i <= product_count; i++) {
        op = products[i]
        share = best(cell("cuda", op ".vendor"), cell("pytorch", op)) / time["cuda", op]
        remark = op == "matmul" ? hold("products", op, share) : share ? sprintf("%.2fx cuBLAS's speed", share) : ""
        printf row, op, cell("cuda", op), cell("cuda", op ".vendor"), cell("pytorch", op),
               cell("pytorch", op ".tf32"), cell("opencl", op), cell("opencl", op ".vendor"), remark
    }

    for (i = 1; i <= target_count; i++)
        print judge(targets[i]) >verdicts
}
