//! Joins spans into traces, and messages into conversations.
//!
//! A piece may come anywhere in a corpus, even in another file of its folder. So the pieces wait in
//! a temporary file until the end, and memory holds only where each one is.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};

use veriqueue_input::{Filter, Piece, Reader, Whole};
use veriqueue_model::Rejection;

use crate::CorpusError;
use crate::file::OpenFile;
use crate::formats::Records;
use crate::passed_over::PassedOver;
use crate::place::Position;
use crate::record::Record;
use crate::spill::{Spill, Stretch};
use crate::stream::Capped;

#[derive(Default)]
pub(crate) struct Joiner {
    /// Made for the first piece.
    spill: Option<Arc<Mutex<Spill>>>,
    /// In the order of their first pieces.
    groups: VecDeque<Group>,
    positions: HashMap<Whole, usize>,
    /// The conversation with no id that is being read.
    unnamed: Option<usize>,
}

struct Group {
    whole: Whole,
    file: Arc<str>,
    position: Position,
    pieces: Vec<Stretch>,
    filter: Filter,
    has_answer: bool,
}

impl Joiner {
    pub fn add(
        &mut self,
        file: &Arc<str>,
        position: &Position,
        piece: Piece,
        filter: &Filter,
    ) -> Result<(), CorpusError> {
        let no_room = |error| CorpusError::new("the temporary file for spans and messages", error);
        let spill = match &self.spill {
            Some(spill) => spill,
            None => self.spill.insert(Arc::new(Spill::new().map_err(no_room)?.into())),
        };
        let stretch = lock(spill).put(piece.json.as_bytes()).map_err(no_room)?;
        let at = self.group_of(file, position, &piece);
        let group = &mut self.groups[at];
        group.pieces.push(stretch);
        group.filter.add(filter);
        group.has_answer |= piece.is_assistants;
        Ok(())
    }

    fn group_of(&mut self, file: &Arc<str>, position: &Position, piece: &Piece) -> usize {
        let next = self.groups.len();
        let at = if piece.whole == Whole::Conversation(None) {
            // With no id, a new file, a new list or a new system prompt begins the next one.
            let goes_on = |at: &usize| {
                let group = &self.groups[*at];
                let is_new_list = matches!(position, Position::Item { item: 1, .. });
                group.file == *file && !is_new_list && !(piece.is_opening && group.has_answer)
            };
            *self.unnamed.insert(self.unnamed.filter(goes_on).unwrap_or(next))
        } else {
            *self.positions.entry(piece.whole.clone()).or_insert(next)
        };
        if at == next {
            self.groups.push_back(Group {
                whole: piece.whole.clone(),
                file: file.clone(),
                position: position.clone(),
                pieces: Vec::new(),
                filter: Filter::default(),
                has_answer: false,
            });
        }
        at
    }

    /// The joined rows that began in one file, as a file of their own, with a note on them.
    pub fn next_file(
        &mut self,
        reader: &Reader,
        passed: &mut PassedOver,
    ) -> Option<(OpenFile, String)> {
        self.positions.clear();
        let first = self.groups.front()?;
        let name = first.file.clone();
        let are_traces = is_trace(&first.whole);
        let is_alike = |group: &&Group| group.file == name && is_trace(&group.whole) == are_traces;
        let count = self.groups.iter().take_while(is_alike).count();
        let mut groups: Vec<_> = self.groups.drain(..count).collect();
        let pieces: usize = groups.iter().map(|group| group.pieces.len()).sum();
        let ending = if count == 1 { "" } else { "s" };
        let note = match are_traces {
            true => format!("joined {pieces} spans into {count} trace{ending}"),
            false if reader.every_turn => {
                format!("joined {pieces} messages into {count} conversation{ending}")
            }
            false => format!(
                "joined {pieces} messages into {count} conversation{ending}; only the last answer \
                 of each is checked, unless you add --every-turn"
            ),
        };
        groups.retain(|group| group.filter.keeps(&reader.conditions));
        passed.filtered += (count - groups.len()) as u64;

        let spill = self.spill.clone()?;
        let joined = Joined { groups: groups.into_iter(), spill, reader: reader.clone() };
        // A message's `text` has become its content.
        let map = reader.map.iter().filter(|choice| are_traces || choice.field != "text").cloned();
        let Reader { limits, checks, every_turn, .. } = reader.clone();
        let reader = Reader { limits, checks, every_turn, map: map.collect(), ..Reader::default() };
        Some((OpenFile::new(name, Box::new(joined), reader, false), note))
    }
}

fn is_trace(whole: &Whole) -> bool {
    matches!(whole, Whole::Trace(_))
}

fn lock(spill: &Mutex<Spill>) -> std::sync::MutexGuard<'_, Spill> {
    spill.lock().expect("nothing panics under this lock")
}

struct Joined {
    groups: std::vec::IntoIter<Group>,
    spill: Arc<Mutex<Spill>>,
    reader: Reader,
}

impl Records for Joined {
    fn next(&mut self) -> io::Result<Option<Record>> {
        let Some(group) = self.groups.next() else { return Ok(None) };
        let limits = self.reader.limits;
        let mut room = if is_trace(&group.whole) { limits.trace_bytes() } else { limits.job_bytes };
        let size = group.pieces.iter().map(|piece| piece.length).sum();
        let is_too_large = size > room;
        let mut pieces = Vec::new();
        for stretch in group.pieces {
            let Some(left) = room.checked_sub(stretch.length) else { break };
            room = left;
            pieces.push(String::from_utf8_lossy(&lock(&self.spill).take(stretch)?).into_owned());
        }
        let mut raw = Capped::new(usize::MAX);
        raw.extend(self.reader.join(&group.whole, &pieces).as_bytes());
        let mut record = Record::new(group.position, raw, &limits);
        if is_too_large {
            let rejection = match is_trace(&group.whole) {
                true => Rejection::trace_too_large(size, &limits),
                false => Rejection::too_large(size, &limits),
            };
            record.fault = Some(rejection.failure);
        }
        if let Err(error) = record.object.extend_from(&record.raw) {
            record.reject(format!("its rows cannot be joined: {error}"));
        }
        Ok(Some(record))
    }
}
