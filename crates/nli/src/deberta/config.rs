//! A model's `config.json`, and which of its variants the forward pass implements.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub vocab_size: usize,
    pub layer_norm_eps: f32,
    pub max_position_embeddings: usize,
    pub position_buckets: usize,
    pub id2label: BTreeMap<usize, String>,
}

impl Config {
    /// Refuses any other architecture: run as this one, it would give scores that mean nothing.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let json: Value = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
        let required = [
            ("model_type", json!(["deberta-v2"])),
            ("relative_attention", json!([true])),
            ("share_att_key", json!([true])),
            ("position_biased_input", json!([false])),
            ("norm_rel_ebd", json!(["layer_norm"])),
            ("pos_att_type", json!(["p2c|c2p", "c2p|p2c", ["p2c", "c2p"], ["c2p", "p2c"]])),
            // From here on, null lets the key be absent.
            ("hidden_act", json!(["gelu", null])),
            ("pooler_hidden_act", json!(["gelu", null])),
            ("max_relative_positions", json!([-1, null])),
            ("type_vocab_size", json!([0, null])),
            ("conv_kernel_size", json!([0, null])),
        ];
        for (key, allowed) in required {
            let found = &json[key];
            if !allowed.as_array().is_some_and(|allowed| allowed.contains(found)) {
                return Err(format!(
                    "`{key}` is {found}, not {}; the local judge runs DeBERTa-v3 NLI models",
                    allowed[0]
                ));
            }
        }
        let config = Self::deserialize(json).map_err(|error| error.to_string())?;
        let sizes = [config.hidden_size, config.intermediate_size, config.num_hidden_layers];
        if sizes.contains(&0)
            || !config.hidden_size.is_multiple_of(config.num_attention_heads)
            || !(8..=config.max_position_embeddings).contains(&config.position_buckets)
        {
            return Err("its sizes do not fit together".into());
        }
        Ok(config)
    }

    /// Where a label is among the logits, which differs by model.
    pub fn label(&self, name: &str) -> Result<usize, String> {
        let position = self.id2label.values().position(|label| label.eq_ignore_ascii_case(name));
        position.ok_or_else(|| format!("`id2label` has no `{name}`, so this is no NLI model"))
    }

    /// The row of the position table for each distance from `1 - longest` to `longest - 1`. Near
    /// distances have a row each; far ones share rows, on a logarithmic scale.
    pub fn position_rows(&self) -> Vec<usize> {
        let longest = self.max_position_embeddings as i64;
        let buckets = self.position_buckets as i64;
        let near = (buckets / 2) as f32;
        let row = |distance: i64| {
            let size = distance.abs() as f32;
            let far = (size / near).ln() / ((longest - 1) as f32 / near).ln() * (near - 1.0);
            let bucket = if size <= near { size } else { far.ceil() + near };
            (bucket as i64 * distance.signum() + buckets).clamp(0, 2 * buckets - 1) as usize
        };
        (1 - longest..longest).map(row).collect()
    }
}
