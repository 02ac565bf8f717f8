"""Each value of a recipe's `system` key, and the module whose `train(job)` writes its bundle."""

SYSTEMS = {
    "hashed": "earlyrisk.training.hashed",
    "screening": "earlyrisk.training.screening.trainer",
    "classical": "earlyrisk.training.posts.classical",
    "recurrent": "earlyrisk.training.posts.recurrent",
    "transformer": "earlyrisk.training.posts.transformer",
    "ensemble": "earlyrisk.training.posts.ensemble",
    "concatenated": "earlyrisk.training.histories.concatenated",
    "averaged": "earlyrisk.training.histories.averaged",
    "counted": "earlyrisk.training.histories.counted",
}
