//! Joins spans into traces, and messages into conversations.
//!
//! A fragment may come anywhere in a corpus, even in another file of its folder. So the fragments
//! wait in a temporary file until the end, and memory holds only where each one is.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};

use veriqueue_input::{Filter, Fragment, JoinKey, Reader};
use veriqueue_model::Rejection;

use crate::CorpusError;
use crate::formats::Records;
use crate::passed_over::PassedOver;
use crate::place::Position;
use crate::record::Record;
use crate::spill::{Spill, SpillRange};
use crate::stream::Capped;

#[derive(Default)]
pub(crate) struct Joiner {
    /// Made for the first fragment.
    spill: Option<Arc<Mutex<Spill>>>,
    /// In the order of their first fragments.
    groups: VecDeque<FragmentGroup>,
    positions: HashMap<JoinKey, usize>,
    /// The conversation with no id that is being read.
    unnamed: Option<usize>,
}

/// Joined rows that are read as if they were a file.
pub(crate) struct JoinedFile {
    /// The name of the file in which they began.
    pub name: Arc<str>,
    pub records: Box<dyn Records>,
    pub reader: Reader,
    /// Tells the user what was joined.
    pub note: String,
}

/// The fragments of one trace or conversation.
struct FragmentGroup {
    key: JoinKey,
    file: Arc<str>,
    position: Position,
    fragments: Vec<SpillRange>,
    filter: Filter,
    has_answer: bool,
}

impl Joiner {
    pub fn add(
        &mut self,
        file: &Arc<str>,
        position: &Position,
        fragment: Fragment,
        filter: &Filter,
    ) -> Result<(), CorpusError> {
        let no_room = |error| CorpusError::new("the temporary file for spans and messages", error);
        let spill = match &self.spill {
            Some(spill) => spill,
            None => self.spill.insert(Arc::new(Spill::new().map_err(no_room)?.into())),
        };
        let range = lock(spill).put(fragment.json.as_bytes()).map_err(no_room)?;
        let at = self.group_of(file, position, &fragment);
        let group = &mut self.groups[at];
        group.fragments.push(range);
        group.filter.add(filter);
        group.has_answer |= fragment.is_from_assistant;
        Ok(())
    }

    /// The position of the fragment's group, which is added if it is new.
    fn group_of(&mut self, file: &Arc<str>, position: &Position, fragment: &Fragment) -> usize {
        let next = self.groups.len();
        let at = if fragment.key == JoinKey::Conversation(None) {
            // With no id, a new file, a new list or a new system prompt begins the next one.
            let goes_on = |at: &usize| {
                let group = &self.groups[*at];
                let is_new_list = matches!(position, Position::Item { item: 1, .. });
                group.file == *file
                    && !is_new_list
                    && !(fragment.is_system_prompt && group.has_answer)
            };
            let at = self.unnamed.filter(goes_on).unwrap_or(next);
            self.unnamed = Some(at);
            at
        } else {
            *self.positions.entry(fragment.key.clone()).or_insert(next)
        };
        if at == next {
            self.groups.push_back(FragmentGroup {
                key: fragment.key.clone(),
                file: file.clone(),
                position: position.clone(),
                fragments: Vec::new(),
                filter: Filter::default(),
                has_answer: false,
            });
        }
        at
    }

    /// The next groups that are of one kind and began in one file.
    pub fn next_file(
        &mut self,
        reader: &Reader,
        passed_over: &mut PassedOver,
    ) -> Option<JoinedFile> {
        self.positions.clear();
        let first = self.groups.front()?;
        let name = first.file.clone();
        let are_traces = is_trace(&first.key);
        let is_alike =
            |group: &&FragmentGroup| group.file == name && is_trace(&group.key) == are_traces;
        let count = self.groups.iter().take_while(is_alike).count();
        let mut groups: Vec<_> = self.groups.drain(..count).collect();
        let fragments: usize = groups.iter().map(|group| group.fragments.len()).sum();
        let ending = if count == 1 { "" } else { "s" };
        let note = if are_traces {
            format!("joined {fragments} spans into {count} trace{ending}")
        } else if reader.every_turn {
            format!("joined {fragments} messages into {count} conversation{ending}")
        } else {
            format!(
                "joined {fragments} messages into {count} conversation{ending}; only the last answer \
                 of each is checked, unless you add --every-turn"
            )
        };
        groups.retain(|group| group.filter.keeps(&reader.conditions));
        passed_over.filtered += (count - groups.len()) as u64;

        let spill = self.spill.clone()?;
        let joined = JoinedRecords { groups: groups.into_iter(), spill, reader: reader.clone() };
        // A message's `text` has become its content.
        let map = reader.map.iter().filter(|choice| are_traces || choice.field != "text").cloned();
        let Reader { limits, checks, every_turn, .. } = reader.clone();
        let reader = Reader { limits, checks, every_turn, map: map.collect(), ..Reader::default() };
        Some(JoinedFile { name, records: Box::new(joined), reader, note })
    }
}

fn is_trace(key: &JoinKey) -> bool {
    matches!(key, JoinKey::Trace(_))
}

fn lock(spill: &Mutex<Spill>) -> std::sync::MutexGuard<'_, Spill> {
    spill.lock().expect("nothing panics under this lock")
}

struct JoinedRecords {
    groups: std::vec::IntoIter<FragmentGroup>,
    spill: Arc<Mutex<Spill>>,
    reader: Reader,
}

impl Records for JoinedRecords {
    fn next(&mut self) -> io::Result<Option<Record>> {
        let Some(group) = self.groups.next() else { return Ok(None) };
        let limits = self.reader.limits;
        let mut room = if is_trace(&group.key) { limits.trace_bytes() } else { limits.job_bytes };
        let size = group.fragments.iter().map(|fragment| fragment.length).sum();
        let is_too_large = size > room;
        let mut fragments = Vec::new();
        for range in group.fragments {
            let Some(left) = room.checked_sub(range.length) else { break };
            room = left;
            let bytes = lock(&self.spill).take(range)?;
            fragments.push(String::from_utf8_lossy(&bytes).into_owned());
        }
        let mut raw = Capped::new(usize::MAX);
        raw.extend(self.reader.join(&group.key, &fragments).as_bytes());
        let mut record = Record::new(group.position, raw, &limits);
        if is_too_large {
            let rejection = if is_trace(&group.key) {
                Rejection::trace_too_large(size, &limits)
            } else {
                Rejection::too_large(size, &limits)
            };
            record.fault = Some(rejection.failure);
        }
        if let Err(error) = record.object.extend_from(&record.raw) {
            record.reject(format!("its rows cannot be joined: {error}"));
        }
        Ok(Some(record))
    }
}
