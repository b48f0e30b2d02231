"""The paper's experiments: `parts` has the arms that the product lacks, and `sections` measures them."""
