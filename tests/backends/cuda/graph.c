/* The emulator's graphs, which hold kernel nodes. */
#include "emulator.h"

#include <stdint.h>
#include <stdlib.h>

struct CUgraphNode_st {
    CUgraph graph;
    CUgraphNode older;
    size_t number;
    struct launch *launch;
    size_t dependency_count, dependencies[]; /* by their numbers */
};

/* A destroyed graph lasts as long as its executables, so that a use of its nodes can be refused. */
struct CUgraph_st {
    CUgraphNode newest;
    size_t count;
    int holders;
    bool is_destroyed;
};

struct CUgraphExec_st {
    CUgraph graph;
    size_t count;
    size_t *places;            /* each node's, among the launches */
    struct launch *launches[]; /* in the order in which they run */
};

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (!(*phGraph = calloc(1, sizeof **phGraph)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*phGraph)->holders = 1;
    emulator_controls.live_objects++;
    return CUDA_SUCCESS;
}

static void release_graph(CUgraph graph)
{
    emulator_controls.live_objects--;
    if (--graph->holders > 0)
        return;
    for (CUgraphNode node = graph->newest, older; node; node = older) {
        older = node->older;
        release_launch(node->launch);
        free(node);
    }
    free(graph);
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    hGraph->is_destroyed = true;
    release_graph(hGraph);
    return CUDA_SUCCESS;
}

static bool are_distinct_nodes_of(CUgraph graph, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!nodes || !nodes[i] || nodes[i]->graph != graph)
            return false;
        for (size_t j = 0; j < i; j++)
            if (nodes[j] == nodes[i])
                return false;
    }
    return true;
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (!are_distinct_nodes_of(hGraph, dependencies, numDependencies))
        return CUDA_ERROR_INVALID_VALUE;
    struct launch *launch;
    const CUresult result = make_launch(nodeParams, &launch);
    if (result != CUDA_SUCCESS)
        return result;
    CUgraphNode node = malloc(sizeof *node + numDependencies * sizeof *node->dependencies);
    if (!node) {
        release_launch(launch);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *node =
        (struct CUgraphNode_st){hGraph, hGraph->newest, hGraph->count++, launch, numDependencies};
    for (size_t i = 0; i < numDependencies; i++)
        node->dependencies[i] = dependencies[i]->number;
    *phGraphNode = hGraph->newest = node;
    return CUDA_SUCCESS;
}

static bool is_ready(CUgraphNode node, const size_t *places)
{
    for (size_t i = 0; i < node->dependency_count; i++)
        if (places[node->dependencies[i]] == SIZE_MAX)
            return false;
    return places[node->number] == SIZE_MAX;
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (!hGraph || flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    const size_t count = hGraph->count;
    CUgraphExec made = malloc(sizeof *made + count * (sizeof(struct launch *) + sizeof(size_t)));
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *made = (struct CUgraphExec_st){hGraph, count, (size_t *)(made->launches + count)};
    for (size_t i = 0; i < count; i++)
        made->places[i] = SIZE_MAX;
    for (size_t place = 0; place < count; place++) {
        CUgraphNode node = hGraph->newest;
        while (!is_ready(node, made->places))
            node = node->older;
        made->places[node->number] = place;
        made->launches[place] = retain_launch(node->launch);
    }
    hGraph->holders++;
    emulator_controls.live_objects++;
    *phGraphExec = made;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (hNode->graph != hGraphExec->graph || hNode->graph->is_destroyed ||
        hNode->number >= hGraphExec->count)
        return CUDA_ERROR_INVALID_VALUE;
    struct launch *launch, **place = &hGraphExec->launches[hGraphExec->places[hNode->number]];
    const CUresult result = make_launch(nodeParams, &launch);
    if (result == CUDA_SUCCESS) {
        release_launch(*place);
        *place = launch;
    }
    return result;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return enqueue_launches(hStream, hGraphExec->launches, hGraphExec->count);
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    for (size_t i = 0; i < hGraphExec->count; i++)
        release_launch(hGraphExec->launches[i]);
    release_graph(hGraphExec->graph);
    free(hGraphExec);
    return CUDA_SUCCESS;
}
