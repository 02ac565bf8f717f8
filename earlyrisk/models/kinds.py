"""Each kind of bundle, and the module whose `load(folder, config, device)` returns its `Model`."""

KINDS = {
    "hashed": "earlyrisk.models.hashed",
    "screening": "earlyrisk.models.screening.model",
    "posts": "earlyrisk.models.posts",
    "concatenated": "earlyrisk.models.histories.concatenated",
    "averaged": "earlyrisk.models.histories.averaged",
    "counted": "earlyrisk.models.histories.counted",
}
