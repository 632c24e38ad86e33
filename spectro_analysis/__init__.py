"""Windows, classifiers, validation and the model file. Usable alone from a notebook.

Nothing is imported here, so that the bedside loads a model without loading scikit-learn.
"""
