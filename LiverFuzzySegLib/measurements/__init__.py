"""Every number that is shown or exported. Only numpy is needed, so that Slicer can measure."""
