"""The RDP classifier of Wang et al. 2007, for marker genes such as 16S and ITS."""
