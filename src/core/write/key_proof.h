/*
 * A key record of another dataset, such as a mirror's, may open with the same password. A version
 * made with it would be lost as soon as the right record was put back.
 */
#pragma once

#include "core/dataset/dataset.h"

/*
 * For a writer that cannot read the latest version. ERR_DAMAGED if the dataset has sealed
 * manifests, and its key fits none of them.
 */
struct error *key_proof_require(struct dataset *dataset) MUST_USE;
