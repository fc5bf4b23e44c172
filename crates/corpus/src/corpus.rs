//! A file, a pipe or a folder, read as one sequence of rows.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use veriqueue_input::{Condition, Object, job_or_remains};
use veriqueue_model::Job;

use crate::file::{OpenFile, ReadRecord};
use crate::folder::{Folder, FolderFile};
use crate::formats::{self, ByteSource};
use crate::joiner::{JoinedFile, Joiner};
use crate::partitions::Partition;
use crate::passed_over::PassedOver;
use crate::place::{Position, name_of};
use crate::record::{Record, invalid};
use crate::stream::Stream;
use crate::{CorpusError, Format, Options, Place, Row};

/// A choice that the reader made, which the user should be told of.
#[derive(Debug, Clone, PartialEq)]
pub struct Note {
    pub file: String,
    pub message: String,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.file, self.message)
    }
}

/// The rows of a corpus, read as they are asked for. Reading blocks.
///
/// An error ends the rows. In a folder, a file that cannot be read is one bad row instead, so that
/// the other files still run.
pub struct Corpus {
    /// What messages call the whole of it.
    name: String,
    options: Options,
    joiner: Joiner,
    passed_over: PassedOver,
    file: Option<OpenFile>,
    folder: Option<Folder>,
    /// The conditions of `--where` that are about folders' names. The first file shows which they are.
    folder_conditions: Option<Vec<Condition>>,
    notify: Box<dyn FnMut(Note) + Send>,
    /// The pairs of field and column that the user has been shown.
    shown: HashSet<(&'static str, String)>,
}

impl Corpus {
    /// Opens a file, or every file of a known format in and under a folder, in order of name.
    pub fn open(
        path: &Path,
        options: Options,
        notify: impl FnMut(Note) + Send + 'static,
    ) -> Result<Self, CorpusError> {
        let mut corpus = Self::new(name_of(path), options, notify);
        if path.is_dir() {
            corpus.folder = Some(Folder::open(path));
        } else {
            let id = path.file_name().unwrap_or_default().to_string_lossy();
            corpus.start(&name_of(path), ByteSource::File { path, id: &id }, Format::of(path))?;
        }
        Ok(corpus)
    }

    /// Reads a pipe, which messages call `name`.
    pub fn from_reader(
        name: &str,
        reader: impl Read + Send + 'static,
        options: Options,
        notify: impl FnMut(Note) + Send + 'static,
    ) -> Result<Self, CorpusError> {
        let mut corpus = Self::new(name.into(), options, notify);
        corpus.start(name, ByteSource::Pipe(Box::new(reader)), None)?;
        Ok(corpus)
    }

    fn new(name: String, options: Options, notify: impl FnMut(Note) + Send + 'static) -> Self {
        Self {
            name,
            options,
            joiner: Joiner::default(),
            passed_over: PassedOver::default(),
            file: None,
            folder: None,
            folder_conditions: None,
            notify: Box::new(notify),
            shown: HashSet::new(),
        }
    }

    /// Opens and vets one file. `by_name` is the format that its extension suggests.
    fn start(
        &mut self,
        name: &str,
        origin: ByteSource,
        by_name: Option<Format>,
    ) -> Result<(), CorpusError> {
        if let ByteSource::File { path, .. } = origin
            && !self.keeps_file(path)
        {
            self.passed_over.files += 1;
            return Ok(());
        }
        let format = self.options.format.or(by_name).unwrap_or(Format::JsonLines);
        let is_pipe = matches!(origin, ByteSource::Pipe(_));
        let records = formats::open(origin, format, &self.options)
            .map_err(|error| CorpusError::new(name, error))?;
        let mut reader = self.options.reader();
        if format == Format::Text {
            reader.map.clear();
        }
        let mut file = OpenFile::new(name.into(), records, reader);
        file.is_pipe = is_pipe;
        file.is_text = format == Format::Text;
        file.vet(self.options.needs_no_evidence)?;
        for message in file.notes() {
            (self.notify)(Note { file: name.into(), message });
        }
        self.file = Some(file);
        Ok(())
    }

    /// Whether the names of the file's folders meet `--where`.
    fn keeps_file(&mut self, path: &Path) -> bool {
        let partition = Partition::of(path);
        let of_folders = || partition.take_conditions(&mut self.options.conditions);
        partition.meets(self.folder_conditions.get_or_insert_with(of_folders))
    }

    /// Shows each mapping that uses a column for the first time.
    fn show_mapping(&mut self, file: &str, read: &ReadRecord) {
        let ReadRecord { record, reading, .. } = read;
        if record.fault.is_some() || !reading.has_text {
            return;
        }
        let new_pairs: Vec<_> =
            reading.used.iter().filter(|pair| !self.shown.contains(pair)).cloned().collect();
        if new_pairs.is_empty() {
            return;
        }
        self.shown.extend(new_pairs);
        let pair = |(field, name): &(&str, String)| {
            if field == name { name.clone() } else { format!("{field}={}", name.escape_debug()) }
        };
        let mut message =
            format!("reading {}", Vec::from_iter(reading.used.iter().map(pair)).join(", "));
        let exported = record.object.exported_job();
        let object = exported.as_ref().unwrap_or(&record.object);
        if let Some(others) = object.other_columns(&reading.used) {
            message += &format!("; not checking {others}");
        }
        (self.notify)(Note { file: file.into(), message });
    }

    /// Opens the folder's next file, and says whether there was one.
    fn start_next_file(&mut self) -> Result<bool, CorpusError> {
        let Some(folder) = &mut self.folder else { return Ok(false) };
        if let Some(FolderFile { path, id, format }) = folder.next_file(&self.options)? {
            self.start(&name_of(&path), ByteSource::File { path: &path, id: &id }, format)?;
            return Ok(true);
        }
        if let Some(message) = folder.take_note() {
            (self.notify)(Note { file: folder.name(), message });
        }
        Ok(false)
    }

    /// Opens the next rows that were joined from spans or messages, and says whether there were any.
    fn start_joined(&mut self) -> Result<bool, CorpusError> {
        let next = self.joiner.next_file(&self.options.reader(), &mut self.passed_over);
        let Some(JoinedFile { name, records, reader, note }) = next else { return Ok(false) };
        (self.notify)(Note { file: name.to_string(), message: note });
        let mut file = OpenFile::new(name, records, reader);
        file.vet(self.options.needs_no_evidence)?;
        self.file = Some(file);
        Ok(true)
    }

    fn next_row(&mut self) -> Result<Option<Row>, CorpusError> {
        while self.file.is_some() || self.start_next_file()? || self.start_joined()? {
            let Some(mut file) = self.file.take() else { continue };
            let name = file.name.clone();
            let is_text = file.is_text;
            if let Some((mut row, read)) = file.next(&mut self.joiner, &mut self.passed_over)? {
                if !is_text {
                    self.show_mapping(&name, read);
                }
                if let Some(job) = job_or_remains(&mut row.job) {
                    file.partition.label(job);
                }
                self.file = Some(file);
                return Ok(Some(row));
            }
        }
        let passed_over = std::mem::take(&mut self.passed_over);
        if let Some(fault) = passed_over.fault(&self.options.conditions) {
            return Err(CorpusError::new(&self.name, fault));
        }
        for message in passed_over.notes() {
            (self.notify)(Note { file: self.name.clone(), message });
        }
        Ok(None)
    }

    /// The one bad row that stands for a folder's file that cannot be read.
    fn unreadable_file(&self, error: CorpusError) -> Row {
        let raw = error.to_string().into_bytes();
        let fault = Some(invalid(error.cause));
        let record =
            Record { position: Position::WholeFile, raw, object: Object::default(), fault };
        let nothing = Job { batch: veriqueue_model::DEFAULT_BATCH.into(), ..Job::default() };
        Row::new(error.file.into(), &record, Ok(nothing), false)
    }
}

impl Iterator for Corpus {
    type Item = Result<Row, CorpusError>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.next_row() {
            Err(error) if self.folder.is_some() => Some(Ok(self.unreadable_file(error))),
            Err(error) => {
                // A trace that has lost some of its spans must not be checked without them.
                self.joiner = Joiner::default();
                Some(Err(error))
            }
            Ok(row) => row.map(Ok),
        }
    }
}

/// A whole file as one string, decoded and limited as a corpus is.
pub fn read_text(path: &Path, options: &Options) -> Result<String, CorpusError> {
    let name = name_of(path);
    let record = File::open(path)
        .and_then(|file| Stream::open(Box::new(file), options.encoding))
        .and_then(|stream| formats::whole_text(stream, None, options))
        .map_err(|error| CorpusError::new(&name, error))?;
    let place = Place { file: name.into(), position: record.position };
    match record.fault {
        Some(fault) => Err(CorpusError::new(&place.to_string(), fault.message)),
        None => Ok(String::from_utf8_lossy(&record.raw).into_owned()),
    }
}
