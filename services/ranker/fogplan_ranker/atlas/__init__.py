"""The atlas: a mixture model of the training levels' layouts, and inference about unseen cells from it."""
