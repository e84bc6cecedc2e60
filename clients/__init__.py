"""One file per wire protocol, behind one small interface."""
