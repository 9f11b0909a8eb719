"""The route for shapes that bend at joints, are glued to themselves, or are fragments in another pose."""
