"""The ranker: orders the places worth a look."""
