"""Each value of a recipe's `system` key, and the module whose `train(job)` writes its bundle."""

SYSTEMS = {
    "hashed": "earlyrisk.training.hashed",
    "screening": "earlyrisk.training.screening",
}
