"""GNM, ViNT, NoMaD and FlowNav. Attribute names follow the tensor names in the authors' files."""
