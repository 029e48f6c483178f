"""The only package that imports BentoML: the service, and the building and starting of Bentos."""
