"""What each rank of test_mpi.py runs: mpi_ranks.py SCENE ARGUMENT..."""

import hashlib
import os
import sys

import equigrad as eg
import numpy as np
from mpi4py import MPI

COMM = MPI.COMM_WORLD
SHARDS, STEPS = 5, 6


def new_model():
    eg.manual_seed(COMM.rank)  # the job must replace all but rank 0's weights
    layers = eg.nn.Embedding(20, 4), eg.nn.Linear(4, 6), eg.nn.Dropout(0.2), eg.nn.Linear(6, 3)
    return eg.nn.Sequential(*layers)


def hash_of(model):
    return hashlib.sha256(b"".join(bytes(memoryview(p)) for p in model.parameters())).hexdigest()


def add_shards(job, model, step, scale=1.0):
    for shard in job.shards:
        eg.mpi.manual_seed(7, step, shard)
        ids = np.random.default_rng([step, shard]).integers(20, size=4)
        job.backward(shard, eg.cross_entropy(model(ids), ids % 3).sum() * scale)


def train(path):
    """Saves half-way, unless there is a checkpoint to go on from."""
    model = new_model()
    optimizer = eg.optim.Adam(model, lr=0.05)
    with eg.mpi.Job(COMM, model, SHARDS) as job:
        assert [shard for own in COMM.allgather(job.shards) for shard in own] == [*range(SHARDS)]
        first = hash_of(model)
        if COMM.bcast(os.path.exists(path)):
            job.load(optimizer, path)
            assert optimizer.steps == STEPS // 2
        for step in range(optimizer.steps, STEPS):
            add_shards(job, model, step)
            loss = job.combine()
            job.gradients[model[1].bias] *= 0.5
            job.update(optimizer)
            if optimizer.steps == STEPS // 2:
                job.save(optimizer, path)
    assert len({*COMM.allgather((loss, hash_of(model)))}) == 1
    assert hash_of(model) != first
    return loss, hash_of(model)


def one_shard():
    """A job of one shard is ordinary training."""
    model, plain = new_model(), new_model()
    optimizer, plain_optimizer = eg.optim.SGD(model, 0.1), eg.optim.SGD(plain, 0.1)
    with eg.mpi.Job(MPI.COMM_SELF, model, 1) as job:
        eg.manual_seed(1)
        job.backward(0, model([1, 2]).sum())
        total = job.combine()
        job.update(optimizer)
    eg.manual_seed(1)
    (loss := plain([1, 2]).sum()).backward()
    plain_optimizer.step()
    assert (total, hash_of(model)) == (loss.item(), hash_of(plain))


def failures(folder):
    """Each failure reaches both ranks, which then go on."""
    import pytest  # which is slow to import

    one_shard()
    model, is_bad = new_model(), COMM.rank == 1
    with pytest.raises(TypeError if is_bad else ValueError):
        eg.mpi.Job(COMM, None if is_bad else model, SHARDS)
    with pytest.raises(ValueError, match="the models differ"):
        eg.mpi.Job(COMM, eg.nn.Linear(2, 2 + COMM.rank), SHARDS)
    with pytest.raises(ValueError, match="shards is 1"):
        eg.mpi.Job(COMM, model, 1)
    with pytest.raises(ValueError, match="MPI_COMM_NULL"):
        eg.mpi.Job(MPI.COMM_NULL, model, SHARDS)
    with pytest.raises(TypeError, match="a communicator"):
        eg.mpi.Job(12345, model, SHARDS)

    job, optimizer = eg.mpi.Job(COMM, model, SHARDS), eg.optim.SGD(model, 0.1)
    before = hash_of(model)
    add_shards(job, model, 0, np.nan if is_bad else 1)
    with pytest.raises(FloatingPointError, match="rank 1"):
        job.combine()
    for collective in job.combine, job.broadcast, lambda: None:
        wanted = (KeyError, "lost") if is_bad else (eg.mpi.RankError, "rank 1 raised KeyError")
        with pytest.raises(wanted[0], match=wanted[1]), job.agree(), job.agree():
            add_shards(job, model, 0)
            if is_bad:
                raise KeyError("lost")
            collective()
    with pytest.raises(TypeError if is_bad else eg.mpi.RankError), job.agree():
        job.save(None if is_bad else optimizer, os.path.join(folder, "unwritten"))
    with pytest.raises(FileNotFoundError), job.agree():
        job.load(optimizer, os.path.join(folder, "missing"))
    with pytest.raises(ValueError, match="no history"):
        job.backward(job.shards[0], model([1]).sum().detach())
    assert hash_of(model) == before

    model[1].bias.assign(COMM.rank + 1)
    with pytest.raises(eg.CheckError, match="differ in their weights"):
        job.save(optimizer, os.path.join(folder, "checkpoint"))
    job.broadcast()
    assert (model[1].bias == 1).all()
    add_shards(job, model, 0)
    job.combine()
    job.update(optimizer)
    assert len({*COMM.allgather(hash_of(model))}) == 1

    if not is_bad:
        with pytest.raises(ValueError, match="out of step"):
            job.combine()
    job.close()
    job.close()
    with pytest.raises(ValueError, match="closed"):
        job.combine()
    with pytest.raises(TypeError, match="open handle"):
        job.gradients.clear()
    eg.mpi.Job(COMM, model, SHARDS)  # which the exit closes
    return "done"


def dies(how):
    with eg.mpi.Job(COMM, new_model(), SHARDS) as job:
        if COMM.rank == 1:
            sys.exit(3) if how == "exit" else {}["lost"]
        job.combine() if how == "exit" else COMM.barrier()


if __name__ == "__main__":
    result = globals()[sys.argv[1]](*sys.argv[2:])
    if COMM.rank == 0:
        print(result)
