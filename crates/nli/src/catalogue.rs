//! The models that have a name.

pub struct Known {
    /// What follows `local:`.
    pub name: &'static str,
    pub repository: &'static str,
    pub revision: &'static str,
    /// Identifies the model under any name, such as that of a folder that it was copied to.
    pub fingerprint: &'static str,
}

pub const MODELS: [&Known; 3] = [&BASE, &LARGE, &MULTILINGUAL];

pub const BASE: Known = Known {
    name: "base",
    repository: "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    revision: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    fingerprint: "34eeb5fcf869",
};

pub const LARGE: Known = Known {
    name: "large",
    repository: "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    revision: "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    fingerprint: "3bb5c9a02a61",
};

pub const MULTILINGUAL: Known = Known {
    name: "multilingual",
    repository: "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    revision: "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    fingerprint: "55720c4f8584",
};
