"""The replay page: one HTML file, assembled from the files in this folder, that shows a trace."""
