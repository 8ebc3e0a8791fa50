"""`bugs.mcem` against exact maxima, and against NIMBLE's `buildMCEM`."""
