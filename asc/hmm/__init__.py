"""One GMM-HMM engine: a GMM is a one-state HMM, and the rest are topologies."""
