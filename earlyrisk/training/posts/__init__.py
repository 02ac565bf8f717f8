"""Training the classifiers of single posts. Each family gives `search.train_posts` one `fit`."""
