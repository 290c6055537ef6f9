"""OWL, RDFS and SKOS files: their graph, axioms and labels."""
