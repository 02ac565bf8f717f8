"""Each kind of bundle, and the module whose `load(folder, config, device)` returns its `Model`."""

KINDS = {
    "hashed": "earlyrisk.models.hashed",
    "screening": "earlyrisk.models.screening",
}
