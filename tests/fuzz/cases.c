/* The readers of case files and digests. Cases that are read are run, if they are small. */
#include "harness/case_file.h"
#include "harness/digest.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct subject subject;
    if (!subject.device)
        REQUIRE(subject_open(&subject, "cpu") == EG_OK);
    const char *path = file_holding(data, size);
    struct case_list list = {0};
    char *problem = case_list_read(&list, path, NULL, &subject);
    for (size_t i = 0; !problem && i < list.count; i++) {
        const struct trial *trial = &list.cases[i].trial;
        REQUIRE(subject_build(&subject, trial) == EG_OK);
        if (subject_largest_count(&subject, trial) < 1000)
            (void)subject_run(&subject, trial, 0);
    }
    free(problem);
    case_list_free(&list);

    struct digest digest = {0};
    free(digest_read(&digest, path));
    free(digest.entries);
    return 0;
}
