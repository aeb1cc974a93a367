//! iortop's terminal screen: state, keys and drawing.
