/* Making a failing trial smaller. */
#ifndef EG_HARNESS_SHRINK_H
#define EG_HARNESS_SHRINK_H

#include "judge.h"

/* Cuts down `trial`, in which the subject has `fault`, for as long as a fault of that kind stays.
 * A trial of one op keeps its form. Its standard is NEAR_REFERENCE. */
void shrink_trial(struct judge *judge, struct trial *trial, struct subject *subject,
                  const struct fault *fault);

#endif
