# These extras are large, and av's wheel has GPL codecs. A game that wants one imports it itself.
excludedimports = ["av", "matplotlib"]
