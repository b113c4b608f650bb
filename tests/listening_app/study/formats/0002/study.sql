BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE attention_trials (
	listener_id INTEGER NOT NULL,
	number INTEGER NOT NULL,
	"after" INTEGER NOT NULL,
	press TEXT NOT NULL,
	response TEXT,
	CONSTRAINT pk_attention_trials PRIMARY KEY (listener_id, number),
	CONSTRAINT fk_attention_trials_listener_id FOREIGN KEY(listener_id) REFERENCES listeners (id) ON DELETE CASCADE
);
INSERT INTO "attention_trials" VALUES(1,1,1,'anger','undecided');
INSERT INTO "attention_trials" VALUES(2,1,3,'anger',NULL);
INSERT INTO "attention_trials" VALUES(4,1,2,'fear',NULL);
INSERT INTO "attention_trials" VALUES(5,1,2,'anger',NULL);
INSERT INTO "attention_trials" VALUES(6,1,1,'fear',NULL);
CREATE TABLE cells (
	id INTEGER NOT NULL, 
	list_number INTEGER NOT NULL, 
	rotation INTEGER NOT NULL, 
	clip_ids JSON NOT NULL, 
	practice_ids JSON NOT NULL, 
	min_practice_count INTEGER NOT NULL, 
	CONSTRAINT pk_cells PRIMARY KEY (id)
);
INSERT INTO "cells" VALUES(1,1,1,'[1, 2, 3, 4]','[6]',1);
CREATE TABLE clips (
	id INTEGER NOT NULL,
	name TEXT NOT NULL,
	role TEXT NOT NULL,
	truth TEXT NOT NULL,
	speaker TEXT NOT NULL,
	seconds FLOAT NOT NULL,
	sha256 TEXT NOT NULL,
	details JSON NOT NULL, condition TEXT DEFAULT 'clean' NOT NULL,
	CONSTRAINT pk_clips PRIMARY KEY (id)
);
INSERT INTO "clips" VALUES(1,'s1_fear_1','test','fear','s1',0.11025,'0ea2db9fafa10e800811a36a553144778a023d2a1b05dc7c06412d2462843d46','{"sex": "female", "text": "t1"}','clean');
INSERT INTO "clips" VALUES(2,'s2_anger_1','test','anger','s2',0.110375,'da1fbe32283b0adfaafc7eac14b8c930cc3b161a4258c2e481cb3d13d90d7504','{"sex": "male", "text": "t1"}','clean');
INSERT INTO "clips" VALUES(3,'s2_fear_1','test','fear','s2',0.1105,'4e98b4ae1ccaea80c6622841804dc9d1e35a76a9858ac2c80e0a522c6feced49','{"sex": "male", "text": "t1"}','clean');
INSERT INTO "clips" VALUES(4,'s3_anger_1','test','anger','s3',0.110625,'63ccc7026af81b8c6e1f9a38e02a459bb0a002375141411b067d61ca406d4362','{"sex": "female", "text": "t1"}','clean');
INSERT INTO "clips" VALUES(5,'s1_anger_1','volume','anger','s1',0.110125,'7b5282070421e4da3e75b7811a9c7539a0f7a4690cec5ac08b8edf808311da99','{"sex": "female", "text": "t1"}','clean');
INSERT INTO "clips" VALUES(6,'s3_fear_1','practice','fear','s3',0.11075,'5b603af689457e8d9a7586c59118d3c911d88d9ebdfc6e0f5fb68fe3bbdf0b6a','{"sex": "female", "text": "t1"}','clean');
CREATE TABLE copies (
	id TEXT NOT NULL,
	kind TEXT NOT NULL,
	place TEXT NOT NULL,
	made_at TEXT NOT NULL,
	outdated BOOLEAN NOT NULL,
	enrolled INTEGER NOT NULL,
	CONSTRAINT pk_copies PRIMARY KEY (id)
);
INSERT INTO "copies" VALUES('1c57a2d19618ff1f','export','export','2027-01-05T17:48:25.335Z',0,3);
INSERT INTO "copies" VALUES('9c29b9df30ea0114','backup','backup','2027-01-08T08:50:14.392Z',0,3);
INSERT INTO "copies" VALUES('0defdc1cb282c08a','export','export','2027-01-08T08:50:17.684Z',0,7);
CREATE TABLE decisions (
	id INTEGER NOT NULL,
	listener_id INTEGER NOT NULL,
	excluded BOOLEAN NOT NULL,
	reason TEXT NOT NULL,
	made_at TEXT NOT NULL,
	CONSTRAINT pk_decisions PRIMARY KEY (id),
	CONSTRAINT fk_decisions_listener_id FOREIGN KEY(listener_id) REFERENCES listeners (id) ON DELETE CASCADE
);
INSERT INTO "decisions" VALUES(1,1,1,'Simulated','2027-01-05T17:47:47.764Z');
CREATE TABLE headphone_checks (
	listener_id INTEGER NOT NULL,
	attempt INTEGER NOT NULL,
	correct INTEGER NOT NULL,
	CONSTRAINT pk_headphone_checks PRIMARY KEY (listener_id, attempt),
	CONSTRAINT fk_headphone_checks_listener_id FOREIGN KEY(listener_id) REFERENCES listeners (id) ON DELETE CASCADE
);
INSERT INTO "headphone_checks" VALUES(1,1,2);
CREATE TABLE judgements (
	id INTEGER NOT NULL,
	rater TEXT NOT NULL,
	clip_id INTEGER NOT NULL,
	response TEXT NOT NULL, probabilities JSON, measures JSON,
	CONSTRAINT pk_judgements PRIMARY KEY (id),
	CONSTRAINT fk_judgements_clip_id FOREIGN KEY(clip_id) REFERENCES clips (id),
	CONSTRAINT fk_judgements_rater FOREIGN KEY(rater) REFERENCES raters (name) ON DELETE CASCADE
);
INSERT INTO "judgements" VALUES(1,'mfcc-knn',1,'fear',NULL,NULL);
INSERT INTO "judgements" VALUES(2,'mfcc-knn',2,'anger',NULL,NULL);
INSERT INTO "judgements" VALUES(3,'mfcc-knn',3,'fear',NULL,NULL);
INSERT INTO "judgements" VALUES(4,'mfcc-knn',4,'anger',NULL,NULL);
INSERT INTO "judgements" VALUES(5,'always-fear',1,'fear',NULL,NULL);
INSERT INTO "judgements" VALUES(6,'always-fear',3,'fear',NULL,NULL);
INSERT INTO "judgements" VALUES(7,'always-fear',4,'fear',NULL,NULL);
INSERT INTO "judgements" VALUES(8,'always-fear',2,'fear',NULL,NULL);
INSERT INTO "judgements" VALUES(9,'mine',1,'surprise','{"anger": 0.25, "surprise": 0.75}',NULL);
INSERT INTO "judgements" VALUES(10,'mine',2,'surprise','{"anger": 0.25, "surprise": 0.75}',NULL);
INSERT INTO "judgements" VALUES(11,'mine',3,'surprise','{"anger": 0.25, "surprise": 0.75}',NULL);
INSERT INTO "judgements" VALUES(12,'mine',4,'surprise','{"anger": 0.25, "surprise": 0.75}',NULL);
CREATE TABLE legacy_rosters (
	id TEXT NOT NULL, 
	directory TEXT, 
	fingerprints JSON NOT NULL, 
	CONSTRAINT pk_legacy_rosters PRIMARY KEY (id)
);
INSERT INTO "legacy_rosters" VALUES('7ab6fe11d406d606bc2c10f767315a12',NULL,'{"L0001": "a329c9bac9c3aa55f551d6a8a03e5697", "L0002": "b326826b39684a90df8590f216408f7b", "L0003": "legacy:312f6365f459cae3c23f0a7a6b14f9dd"}');
CREATE TABLE listeners (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	code TEXT,
	token TEXT NOT NULL,
	limited_token TEXT,
	enrolment_key TEXT,
	version_id TEXT NOT NULL,
	consented_at TEXT NOT NULL,
	adult BOOLEAN NOT NULL,
	seed INTEGER NOT NULL,
	choices JSON NOT NULL,
	recruiter_id TEXT,
	recruiter JSON,
	questionnaire JSON, restorable BOOLEAN DEFAULT '0' NOT NULL, merged_from TEXT, cell_id INTEGER DEFAULT '1' NOT NULL, group_name TEXT, retest_count INTEGER DEFAULT '0' NOT NULL, occupies_cell BOOLEAN,
	CONSTRAINT fk_listeners_version_id FOREIGN KEY(version_id) REFERENCES versions (id),
	CONSTRAINT uq_listeners_code UNIQUE (code),
	CONSTRAINT uq_listeners_enrolment_key UNIQUE (enrolment_key),
	CONSTRAINT uq_listeners_limited_token UNIQUE (limited_token),
	CONSTRAINT uq_listeners_recruiter_id UNIQUE (recruiter_id),
	CONSTRAINT uq_listeners_token UNIQUE (token)
);
INSERT INTO "listeners" VALUES(1,'L0001','QX6eRub0kTk9Xe_0YRH-5Meb9uckLR36','oEMQ69v3kmKmE1350nYMSUjWybx0vniI',NULL,'348d26e7bc11','2027-01-05T17:47:47.309Z',1,166082273126971,'["fear", "anger", "undecided"]','prolific:007','{"PROLIFIC_PID": "007"}','{"age": "30", "first_language": "T\u00fcrk\u00e7e, NA"}',0,NULL,1,NULL,0,NULL);
INSERT INTO "listeners" VALUES(2,'L0002','ArHOWr7Hw89oBR4cKoD2lkHLi3kvCV0B',NULL,NULL,'348d26e7bc11','2027-01-05T17:47:47.476Z',0,241545341136658,'["anger", "fear", "undecided"]',NULL,NULL,NULL,0,NULL,1,NULL,0,NULL);
INSERT INTO "listeners" VALUES(4,'L0004','WyJ4bUNjc2lncjdHUXdmU2lLIiwiTDAwMDQiLCJjMDMwNzAyYTk2YjkiLCIyMDI3LTAxLTA4VDA4OjUwOjE1Ljk2N1oiLGZhbHNlLHsic3VydmV5X2NvZGUiOiIwMDcifSwiYjE1NWQ5NzRiM2VmIl0.yV71-i3YJIfks_w7u6ZAIc_6','WyJ4bUNjc2lncjdHUXdmU2lLIiwiTDAwMDQiLCJjMDMwNzAyYTk2YjkiLCIyMDI3LTAxLTA4VDA4OjUwOjE1Ljk2N1oiLGZhbHNlLHsic3VydmV5X2NvZGUiOiIwMDcifSwiYjE1NWQ5NzRiM2VmIl0.FpyF9sDKiYIj-kkJgGBXBxS6',NULL,'c030702a96b9','2027-01-08T08:50:15.967Z',0,193544457936043,'["fear", "anger", "undecided"]','sona:007','{"survey_code": "007"}',NULL,1,NULL,1,NULL,0,NULL);
INSERT INTO "listeners" VALUES(5,'L0006','WyI1UnF6NGxoZFUtZUR6X0hhIiwiTDAwMDUiLCJjMDMwNzAyYTk2YjkiLCIyMDI3LTAxLTA4VDA4OjUwOjE2LjIzN1oiLGZhbHNlLG51bGwsImIzZDQ0NjFiNGViNSJd.wlg0GzW3ptoJEIV-olRUNUpN',NULL,NULL,'c030702a96b9','2027-01-08T08:50:16.237Z',0,255199040836084,'["fear", "anger", "undecided"]',NULL,NULL,NULL,0,'room2:L0005',1,NULL,0,NULL);
INSERT INTO "listeners" VALUES(6,'L0007','WyJ4YmdOTllSV0lOelVvM0xEIiwiTDAwMDciLCIxZWJiZTgyY2U3NTciLCIyMDI3LTAxLTA4VDA4OjUwOjE3LjM0NloiLGZhbHNlLG51bGwsIjI0NmQ2ZWYzYjI3OSJd.vgZfSFLtXmY8WbqGFPdPXFeD',NULL,NULL,'1ebbe82ce757','2027-01-08T08:50:17.346Z',0,33274746583445,'["anger", "fear", "undecided"]',NULL,NULL,NULL,1,NULL,1,'implant',1,NULL);
CREATE TABLE progress (
	listener_id INTEGER NOT NULL, 
	answered INTEGER NOT NULL, 
	done INTEGER NOT NULL, 
	last_answer_at TEXT, 
	min_response TEXT, 
	max_response TEXT, 
	CONSTRAINT pk_progress PRIMARY KEY (listener_id), 
	CONSTRAINT fk_progress_listener_id FOREIGN KEY(listener_id) REFERENCES listeners (id) ON DELETE CASCADE
);
INSERT INTO "progress" VALUES(1,3,4,'2027-01-05T17:47:47.456Z','anger','undecided');
INSERT INTO "progress" VALUES(2,1,1,'2027-01-05T17:47:47.492Z','fear','fear');
INSERT INTO "progress" VALUES(4,4,4,'2027-01-08T08:50:16.136Z','anger','fear');
INSERT INTO "progress" VALUES(5,4,4,'2027-01-08T08:50:16.380Z','anger','fear');
INSERT INTO "progress" VALUES(6,5,5,'2027-01-08T08:50:17.537Z','anger','fear');
CREATE TABLE raters (
	name TEXT NOT NULL,
	kind TEXT NOT NULL,
	imported BOOLEAN NOT NULL,
	included BOOLEAN NOT NULL,
	simulated BOOLEAN NOT NULL,
	provenance JSON NOT NULL,
	CONSTRAINT pk_raters PRIMARY KEY (name)
);
INSERT INTO "raters" VALUES('mfcc-knn','system',0,1,0,'{"system": "mfcc-knn", "protocol": "speaker-out", "seed": 0, "corpus": "tones", "corpus_checksum": "9baf2cff5fbe3778899c865ea5c752a7e3084f8ba903a9f85f021a806a8da1a7", "normalised_per_speaker": false, "settings": {"features": "mfcc", "features_version": "v1", "steps": [{"MinMaxScaler": {"clip": false, "copy": true, "feature_range": [-1, 1]}}, {"NearestNeighbours": {"k": [1, 3, 5, 7, 11, 13]}}], "folds_that_chose": {"k": {"1": 3}}}, "versions": {"python": "3.11.7", "earbench": "0.1.0", "numpy": "2.4.6", "scipy": "1.17.1", "scikit-learn": "1.9.1", "numba": "0.68.1", "librosa": "0.11.0", "soundfile": "0.14.0", "soxr": "1.2.0", "onnxruntime": "1.32.0"}, "notes": [], "corpus_accuracy": 1.0, "corpus_n": 6}');
INSERT INTO "raters" VALUES('always-fear','system',1,1,0,'{"source": "other.csv", "imported_at": "2027-01-05T17:48:21.674Z"}');
INSERT INTO "raters" VALUES('mine','system',0,1,0,'{}');
CREATE TABLE study (
	id TEXT NOT NULL,
	secret TEXT NOT NULL,
	seed INTEGER NOT NULL,
	created_at TEXT NOT NULL,
	emotions JSON NOT NULL,
	corpus TEXT NOT NULL,
	corpus_checksum TEXT NOT NULL,
	synthetic BOOLEAN NOT NULL,
	enrolment_open BOOLEAN NOT NULL,
	enrolled INTEGER NOT NULL, token_key TEXT DEFAULT '' NOT NULL, pruned INTEGER DEFAULT '0' NOT NULL, conditions JSON DEFAULT '["clean"]' NOT NULL, between_conditions BOOLEAN DEFAULT '0' NOT NULL, gain FLOAT DEFAULT '1' NOT NULL, condition_files JSON DEFAULT '{}' NOT NULL, corpus_columns JSON DEFAULT '{}' NOT NULL, list_size INTEGER DEFAULT '0' NOT NULL, screening_rules JSON,
	CONSTRAINT pk_study PRIMARY KEY (id)
);
INSERT INTO "study" VALUES('c91f01a2114c4da2','MaAHyZBaKJTflffqgKiWF-vqfbdYyIQU',0,'2027-01-05T17:47:42.841Z','["anger", "fear"]','tones/manifest.csv','9baf2cff5fbe3778899c865ea5c752a7e3084f8ba903a9f85f021a806a8da1a7',0,1,7,'323C4175EEBF842655A9EA1E6F4167B8AD6E65FF2E3A709A00631413483C4612',0,'["clean"]',0,1.0,'{}','{}',4,NULL);
CREATE TABLE tombstones (
	fingerprint TEXT NOT NULL, 
	code TEXT NOT NULL, 
	CONSTRAINT pk_tombstones PRIMARY KEY (fingerprint), 
	CONSTRAINT fk_tombstones_code FOREIGN KEY(code) REFERENCES withdrawals (code)
)
 WITHOUT ROWID

;
INSERT INTO "tombstones" VALUES('5953c6a82d6682411b259e9881dd4955','L0005');
INSERT INTO "tombstones" VALUES('legacy:312f6365f459cae3c23f0a7a6b14f9dd','L0003');
CREATE TABLE trials (
	listener_id INTEGER NOT NULL,
	position INTEGER NOT NULL,
	clip_id INTEGER NOT NULL,
	response TEXT,
	skipped BOOLEAN NOT NULL,
	rt_ms INTEGER,
	plays INTEGER,
	hidden BOOLEAN,
	confidence INTEGER,
	answered_at TEXT, retest BOOLEAN DEFAULT '0' NOT NULL, ratings JSON,
	CONSTRAINT pk_trials PRIMARY KEY (listener_id, position),
	CONSTRAINT fk_trials_clip_id FOREIGN KEY(clip_id) REFERENCES clips (id),
	CONSTRAINT fk_trials_listener_id FOREIGN KEY(listener_id) REFERENCES listeners (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "trials" VALUES(1,1,1,'anger',0,801,1,0,1,'2027-01-05T17:47:47.414Z',0,NULL);
INSERT INTO "trials" VALUES(1,2,3,'undecided',0,802,2,1,2,'2027-01-05T17:47:47.434Z',0,NULL);
INSERT INTO "trials" VALUES(1,3,4,'fear',0,803,3,0,3,'2027-01-05T17:47:47.444Z',0,NULL);
INSERT INTO "trials" VALUES(1,4,2,NULL,1,NULL,NULL,NULL,NULL,'2027-01-05T17:47:47.456Z',0,NULL);
INSERT INTO "trials" VALUES(2,1,4,'fear',0,500,1,NULL,NULL,'2027-01-05T17:47:47.492Z',0,NULL);
INSERT INTO "trials" VALUES(2,2,3,NULL,0,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "trials" VALUES(2,3,1,NULL,0,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "trials" VALUES(2,4,2,NULL,0,NULL,NULL,NULL,NULL,NULL,0,NULL);
INSERT INTO "trials" VALUES(4,1,4,'anger',0,501,NULL,NULL,NULL,'2027-01-08T08:50:16.081Z',0,NULL);
INSERT INTO "trials" VALUES(4,2,3,'fear',0,502,NULL,NULL,NULL,'2027-01-08T08:50:16.119Z',0,NULL);
INSERT INTO "trials" VALUES(4,3,1,'anger',0,503,NULL,NULL,NULL,'2027-01-08T08:50:16.124Z',0,NULL);
INSERT INTO "trials" VALUES(4,4,2,'fear',0,504,NULL,NULL,NULL,'2027-01-08T08:50:16.136Z',0,NULL);
INSERT INTO "trials" VALUES(5,1,3,'anger',0,501,NULL,NULL,NULL,'2027-01-08T08:50:16.343Z',0,NULL);
INSERT INTO "trials" VALUES(5,2,4,'fear',0,502,NULL,NULL,NULL,'2027-01-08T08:50:16.367Z',0,NULL);
INSERT INTO "trials" VALUES(5,3,2,'anger',0,503,NULL,NULL,NULL,'2027-01-08T08:50:16.376Z',0,NULL);
INSERT INTO "trials" VALUES(5,4,1,'fear',0,504,NULL,NULL,NULL,'2027-01-08T08:50:16.380Z',0,NULL);
INSERT INTO "trials" VALUES(6,1,1,'anger',0,501,NULL,NULL,NULL,'2027-01-08T08:50:17.422Z',0,NULL);
INSERT INTO "trials" VALUES(6,2,2,'fear',0,502,NULL,NULL,NULL,'2027-01-08T08:50:17.464Z',0,NULL);
INSERT INTO "trials" VALUES(6,3,4,'anger',0,503,NULL,NULL,NULL,'2027-01-08T08:50:17.469Z',0,NULL);
INSERT INTO "trials" VALUES(6,4,3,'fear',0,504,NULL,NULL,NULL,'2027-01-08T08:50:17.472Z',0,NULL);
INSERT INTO "trials" VALUES(6,5,2,'fear',0,NULL,NULL,NULL,NULL,'2027-01-08T08:50:17.537Z',1,'{"intensity": 3}');
CREATE TABLE versions (
	id TEXT NOT NULL,
	language TEXT NOT NULL,
	settings JSON NOT NULL,
	shown JSON NOT NULL,
	CONSTRAINT pk_versions PRIMARY KEY (id)
);
INSERT INTO "versions" VALUES('348d26e7bc11','en','{"title": "Stored study", "contact": "", "languages": ["en"], "spoken_language": "", "replays": 2, "practice": 3, "cant_decide": true, "confidence": true, "show_results": false, "shared_computer": true, "questionnaire": ["age", "gender", "first_language", "corpus_language", "hearing", "headphones"], "headphone_check": true, "attention_trials": 1, "exclude": [], "max_skipped": 0.1, "max_attention_failures": 0, "knows_language_from": "little", "target": 0, "completion_code": "", "completion_url": "", "sona_url": "", "choices": {}}','{"language": "en", "languages": [{"code": "en", "name": "English"}], "id": "c91f01a2114c4da2", "synthetic": false, "clips": 4, "direction": "ltr", "wording": {"continue": "Continue", "back": "Back", "close": "Close", "cancel": "Cancel", "copy": "Copy", "copied": "Copied", "menu": "Menu", "contact": "Questions? Contact: {contact}", "preview": "Preview: these answers do not count as data.", "synthetic": "These voices are synthetic. They prove nothing about real emotion.", "synthetic_tag": "Synthetic voices", "unsent": "Answers waiting on this device: {count}. We keep trying to send them.", "connecting": "Waiting for the server. We keep trying.", "one_moment": "One moment\u2026", "language": "Language", "adult": "I am 18 or older.", "adult_needed": "To take part, please confirm that you are 18 or older.", "agree": "I agree to take part", "decline": "I do not want to take part", "save_consent": "Save the consent text", "consent_changed": "This text has just changed. Please read it again.", "consented": "Participant {code} agreed to this text, and confirmed being 18 or older, on {date}.", "declined_title": "Thank you for considering it", "declined": "Nothing about you has been stored. You can close this page.", "closed_title": "This study is closed", "closed": "It is not taking new participants. If you have already begun, open your personal link to finish.", "closed_resume": "I have already begun", "refused_title": "The test could not start", "refused": "Please check that you have the whole link, and open it again.", "unknown_title": "This link no longer works", "unknown": "It is incomplete, or its answers have been withdrawn.", "to_start": "Go to the start", "about_title": "About you", "about": "You can leave any of these blank.", "no_answer": "No answer", "number_needed": "Please enter a whole number from {min} to {max}, or leave this blank.", "volume_title": "Set your volume", "volume": "Find a quiet place and use headphones if you can. Start with the volume low. Play this loud recording, raise the volume until it is comfortable, and leave it there.", "volume_done": "The volume is comfortable", "headphones_title": "Headphone check", "headphones": "Please put on headphones. In each round you will hear three bursts of noise. One of them hides a faint tone: choose which.", "headphones_again_title": "Let\u2019s try that again", "headphones_again": "That did not quite work. Make sure that you are wearing headphones on both ears, and try once more. You can take part either way.", "headphones_count": "Round {number} of {total}", "headphones_question": "Which noise hides the tone?", "first": "First", "second": "Second", "third": "Third", "instructions_title": "How it works", "meanings": "What the choices mean", "meanings_short": "Meanings", "keys": "On a keyboard, press the key shown on a choice to answer, and R to play.", "menu_note": "Your personal link, to go on later or to withdraw, is under Menu.", "manual": "Start each recording myself (best with a screen reader)", "start_practice": "Start with some practice", "practice_count": "Practice {number} of {total}", "ready_title": "That was the practice", "ready": "From here on your answers count. Each is saved as you give it.", "start": "Start the test", "count": "Recording {number} of {total}", "question": "Which emotion do you hear?", "play": "Play", "replay": "Play again", "loading": "Loading\u2026", "listening": "Listen\u2026", "replays_left": "Replays left: {count}", "no_replays": "No replays left", "sound_blocked": "The sound did not play. Check that no call or other app is using it, then press Play. If that fails, reload this page: your answers are kept.", "clip_offline": "No connection. The test goes on as soon as it is back.", "clip_failed": "This recording will not load. We keep trying, or you can skip it.", "skip": "Skip this recording", "attention_count": "Attention check", "attention": "Please press \u201c{choice}\u201d now.", "attention_note": "There is no recording this time.", "confidence": "How sure are you?", "confidence_choice": "You chose: {choice}", "confidence_1": "Just guessing", "confidence_2": "Not very sure", "confidence_3": "Fairly sure", "confidence_4": "Very sure", "confidence_5": "Certain", "break_title": "Half-way there", "break": "Take a break if you like, and go on when you are ready.", "resume_title": "Welcome back", "resume": "You have done {number} of {total} recordings. Go on where you left off.", "moved_title": "This tab is out of date", "moved": "The participant has changed in another tab of this browser.", "saving_title": "Saving your answers", "saving": "Please keep this page open until the server has them all.", "thanks_title": "Thank you", "thanks": "All your answers are saved.", "completion_code": "Your completion code", "completion_link": "Finish and return to the recruiting site", "results_title": "You and the machines", "results": "How often each chose the emotion that the recording was meant to convey.", "you": "You", "score": "{correct} of {total}", "labelling": "The systems are still listening. Their scores appear here as they finish.", "no_systems": "No system has labelled these recordings yet.", "confusions_title": "What you heard", "confusions": "Each row is the intended emotion, each column your answer.", "intended": "Intended", "shared_title": "Mistakes that you shared", "shared": "Recordings on which both you and a system missed the intended emotion.", "shared_count": "Shared: {count}. With the same answer: {same}.", "participation": "Your participation", "participant_code": "Participant code: {code}", "own_link": "Your personal link", "own_link_note": "Keep it to yourself. With it you can come back on any device, or withdraw.", "limited": "You came back through the recruiting site. To withdraw, use the personal link from your first visit, or contact the researchers.", "withdraw": "Withdraw from the study", "withdraw_title": "Withdraw and delete your answers?", "withdraw_warning": "All your answers will be deleted from the study. This cannot be undone.", "withdraw_confirm": "Yes, delete my answers", "withdraw_failed": "The server has not confirmed the deletion. Please try again.", "withdrawn_title": "You have withdrawn", "withdrawn": "Your answers have been deleted. Only your participant code and the date remain.", "next_participant": "Next participant", "next_title": "Leave this test unfinished?", "next_warning": "The answers so far are kept, but only the personal link leads back to this test."}, "texts": {"consent": "<p>A made-up study of tones, with simulated listeners.</p>\n", "instructions": "<p>Listen to each recording to the end, then choose the emotion that you hear.</p>\n<p>Go by <strong>how the voice sounds</strong>, not by the words. You do not need to understand the language. Your first impression is what counts, and you will not be told along the way whether an answer matches.</p>\n", "debrief": "<h2>What this study is about</h2>\n<p>Computer programs can be trained to name the emotion in a voice. We want to know whether they hear it as people do: whether they find the same recordings hard, and mix up the same emotions. Listeners often disagree about these recordings, so it is normal to have been unsure.</p>\n<p>Please do not discuss the recordings with anyone who may still take part.</p>\n"}, "labels": {"anger": {"label": "Anger", "definition": "Annoyed, irritated or furious."}, "fear": {"label": "Fear", "definition": "Anxious, frightened or in a panic."}, "undecided": {"label": "Can\u2019t decide", "definition": "No choice fits better than the others."}}, "questions": [{"id": "age", "label": "How old are you, in years?", "kind": "number", "options": [], "max_length": 200, "min": 18, "max": 120}, {"id": "gender", "label": "What is your gender?", "kind": "choice", "options": [{"value": "woman", "label": "Woman"}, {"value": "man", "label": "Man"}, {"value": "non-binary", "label": "Non-binary"}, {"value": "other", "label": "Another gender"}], "max_length": 200}, {"id": "first_language", "label": "What is your first language?", "kind": "text", "options": [], "max_length": 200}, {"id": "corpus_language", "label": "How well do you understand the language of the recordings?", "kind": "choice", "options": [{"value": "none", "label": "Not at all"}, {"value": "little", "label": "A little"}, {"value": "good", "label": "Well"}], "max_length": 200}, {"id": "hearing", "label": "How is your hearing?", "kind": "choice", "options": [{"value": "normal", "label": "Normal"}, {"value": "impaired", "label": "Impaired"}, {"value": "unsure", "label": "Not sure"}], "max_length": 200}, {"id": "headphones", "label": "What are you listening with?", "kind": "choice", "options": [{"value": "headphones", "label": "Headphones"}, {"value": "earphones", "label": "Earphones"}, {"value": "loudspeakers", "label": "Loudspeakers"}], "max_length": 200}], "title": "Stored study", "contact": "", "replays": 2, "confidence": true, "show_results": false, "shared_computer": true}');
INSERT INTO "versions" VALUES('c030702a96b9','en','{"title": "Stored study", "contact": "", "languages": ["en"], "spoken_language": "", "replays": 2, "practice": 3, "retest": 0, "cant_decide": true, "confidence": true, "show_results": false, "shared_computer": true, "questionnaire": ["age", "gender", "first_language", "corpus_language", "hearing", "headphones"], "required_questions": [], "headphone_check": true, "attention_trials": 1, "exclude": [], "max_skipped": 0.1, "max_attention_failures": 0, "knows_language_from": "little", "groups": [], "target": 0, "target_unit": "listeners", "completion_code": "", "completion_url": "", "sona_url": "", "scales": {}, "choices": {}}','{"language": "en", "languages": [{"code": "en", "name": "English"}], "id": "c91f01a2114c4da2", "synthetic": false, "clips": 4, "direction": "ltr", "wording": {"title: Listening test": "Listening test", "title: Do you hear emotion as machines do?": "Do you hear emotion as machines do?", "continue": "Continue", "back": "Back", "close": "Close", "cancel": "Cancel", "copy": "Copy", "copied": "Copied", "menu": "Menu", "contact": "Questions? Contact: {contact}", "preview": "Preview: these answers do not count as data.", "synthetic": "These voices are synthetic. They prove nothing about real emotion.", "synthetic_tag": "Synthetic voices", "unsent": "Answers waiting on this device: {count}. Please keep this page open.", "connecting": "Waiting for the server. We keep trying.", "one_moment": "One moment\u2026", "language": "Language", "adult": "I am 18 or older.", "adult_needed": "To take part, please confirm that you are 18 or older.", "agree": "I agree to take part", "decline": "I do not want to take part", "save_consent": "Save the consent text", "consent_changed": "This text has just changed. Please read it again.", "consented": "Participant {code} agreed to this text, and confirmed being 18 or older, on {date}.", "procedure_ratings": "After choosing an emotion, you will also be asked for a rating on one or more scales.", "procedure_altered": "Some recordings may have been altered on purpose, and can be hard to make out.", "group_stored": "Also the group of participants that you belong to, as given by the link that you were sent.", "recruiter_id": "Your ID from the recruiting site: {id}", "not_me": "This is not me", "declined_title": "Thank you for considering it", "declined": "Nothing about you has been stored. You can close this page.", "closed_title": "This study is closed", "closed": "It is not taking new participants. If you have already begun, open your personal link to finish.", "closed_resume": "I have already begun", "group_missing_title": "This link is incomplete", "group_missing": "To take part, open the whole link from your invitation. If you have already begun, open your personal link.", "refused_title": "The test could not start", "refused": "Please check that you have the whole link, and open it again.", "unknown_title": "This link no longer works", "unknown": "It is incomplete, or its answers have been withdrawn.", "to_start": "Go to the start", "about_title": "About you", "about": "You can leave any of these blank.", "about_required": "Please answer what is marked as required. The rest is optional.", "required_question": "{question} (required)", "answer_needed": "Please answer this question to continue.", "no_answer": "No answer", "number_needed": "Please enter a whole number from {min} to {max}, or leave this blank.", "number_required": "Please enter a whole number from {min} to {max}.", "volume_title": "Set your volume", "volume": "Find a quiet place and use headphones if you can. Start with the volume low. Play this loud recording, raise the volume until it is comfortable, and leave it there.", "volume_done": "The volume is comfortable", "headphones_title": "Headphone check", "headphones": "Please put on headphones. In each round you will hear three bursts of noise. One of them hides a faint tone: choose which.", "headphones_example_title": "An example first", "headphones_example": "You will hear three bursts of noise. Here the faint tone is in the second. Play the example as often as you like.", "headphones_example_done": "Start the check", "headphones_again_title": "Let\u2019s try that again", "headphones_again": "That did not quite work. Make sure that you are wearing headphones on both ears, and try once more. You can take part either way.", "headphones_count": "Round {number} of {total}", "headphones_question": "Which noise hides the tone?", "first": "First", "second": "Second", "third": "Third", "instructions_title": "How it works", "meanings": "What the choices mean", "meanings_short": "Meanings", "keys": "On a keyboard, press the key shown on a choice to answer, and R to play.", "menu_note": "Your personal link, to go on later or to withdraw, is under Menu.", "manual": "Start each recording myself (best with a screen reader)", "start_practice": "Start with some practice", "practice_count": "Practice {number} of {total}", "ready_title": "That was the practice", "ready": "From here on your answers count. Each is saved as you give it.", "start": "Start the test", "count": "Recording {number} of {total}", "question": "Which emotion do you hear?", "play": "Play", "replay": "Play again", "loading": "Loading\u2026", "listening": "Listen\u2026", "replays_left": "Replays left: {count}", "no_replays": "No replays left", "sound_blocked": "The sound did not play. Check that no call or other app is using it, then press Play. If that fails, reload this page: your answers are kept.", "clip_offline": "No connection. The test goes on as soon as it is back.", "clip_unavailable": "The server cannot send recordings at the moment. Your answers are kept, and the test goes on as soon as it can.", "clip_failed": "This recording will not load. We keep trying, or you can skip it.", "skip": "Skip this recording", "attention_count": "Attention check", "attention": "Please press \u201c{choice}\u201d now.", "attention_note": "There is no recording this time.", "confidence": "How sure are you?", "confidence_choice": "You chose: {choice}", "confidence_1": "Just guessing", "confidence_2": "Not very sure", "confidence_3": "Fairly sure", "confidence_4": "Very sure", "confidence_5": "Certain", "slider_hint": "Tap or click on the line, or use the arrow keys.", "scale_range": "From {min} ({low}) to {max} ({high})", "break_title": "Half-way there", "break": "Take a break if you like, and go on when you are ready.", "resume_title": "Welcome back", "resume": "You have done {number} of {total} recordings. Go on where you left off.", "moved_title": "This tab is out of date", "moved": "The participant has changed in another tab of this browser.", "saving_title": "Saving your answers", "saving": "Please keep this page open until the server has them all.", "thanks_title": "Thank you", "thanks": "All your answers are saved.", "completion_code": "Your completion code", "completion_link": "Finish and return to the recruiting site", "results_title": "You and the machines", "results": "How often each chose the emotion that the recording was meant to convey. Guessing would get about {chance}.", "you": "You", "score": "{correct} of {total}", "labelling": "The systems are still listening. Their scores appear here as they finish.", "no_systems": "No system has labelled these recordings yet.", "confusions_title": "What you heard", "confusions": "Each row is the intended emotion, each column your answer.", "intended": "Intended", "likeness_title": "Do the machines hear like you?", "likeness": "We check whether a system makes the same mistakes as you on the very same recordings. Finding the same emotions hard is not enough.", "likeness_above": "Yes: its mistakes match yours more often than chance explains.", "likeness_below": "No: its mistakes match yours less often than chance would predict.", "likeness_includes_zero": "We cannot tell: any match between its mistakes and yours could be chance.", "likeness_too_few_errors": "We cannot tell: it made too few mistakes to compare.", "likeness_no_interval": "We cannot tell: these answers do not allow a comparison.", "likeness_dominant": "It answered \u201c{choice}\u201d for most recordings.", "likeness_guessing": "It was not clearly better than guessing.", "pooled_above": "With the {count} listeners so far, its mistakes match more often than chance explains.", "pooled_below": "With the {count} listeners so far, its mistakes match less often than chance would predict.", "pooled_inconclusive": "With the {count} listeners so far, there is no clear answer.", "shared_examples": "Recordings that you both missed", "participation": "Your participation", "participant_code": "Participant code: {code}", "own_link": "Your personal link", "own_link_note": "Keep it to yourself. With it you can come back later, or withdraw.", "own_link_note_local": "Keep it to yourself. It works only on this computer, where you can use it to come back later or withdraw.", "limited": "You came back through the recruiting site. To withdraw, use the personal link from your first visit, or contact the researchers.", "withdraw": "Withdraw from the study", "withdraw_title": "Withdraw and delete your answers?", "withdraw_warning": "All your answers will be deleted from the study. This cannot be undone.", "withdraw_confirm": "Yes, delete my answers", "withdraw_failed": "The server has not confirmed the deletion. Please try again.", "withdrawn_title": "You have withdrawn", "withdrawn": "Your answers have been deleted. Only your participant code, the date and a checksum that blocks your personal link remain.", "next_participant": "Next participant", "next_title": "Leave this test unfinished?", "next_warning": "The answers so far are kept, but only the personal link leads back to this test.", "next_finished_title": "Hand over to the next participant?", "next_finished_warning": "Your answers are saved. This page will not be shown again without your personal link, so first note down what you still need.", "next_preview_warning": "This ends the preview. The next participant\u2019s answers count as data."}, "texts": {"consent": "<p>A made-up study of tones, with simulated listeners.</p>\n", "instructions": "<p>Listen to each recording to the end, then choose the emotion that you hear.</p>\n<p>Go by <strong>how the voice sounds</strong>, not by the words. You do not need to understand the language. Your first impression is what counts, and you will not be told along the way whether an answer matches.</p>\n<p>After choosing an emotion, you will also be asked for a rating on one or more scales.</p>\n", "debrief": "<h2>What this study is about</h2>\n<p>Computer programs can be trained to name the emotion in a voice. We want to know whether they hear it as people do: whether they find the same recordings hard, and mix up the same emotions. Listeners often disagree about these recordings, so it is normal to have been unsure.</p>\n<p>Please do not discuss the recordings with anyone who may still take part.</p>\n"}, "labels": {"anger": {"label": "Anger", "definition": "Annoyed, irritated or furious."}, "fear": {"label": "Fear", "definition": "Anxious, frightened or in a panic."}, "undecided": {"label": "Can\u2019t decide", "definition": "No choice fits better than the others."}}, "questions": [{"id": "age", "label": "How old are you, in years?", "kind": "number", "options": [], "max_length": 200, "required": false, "min": 18, "max": 120}, {"id": "gender", "label": "What is your gender?", "kind": "choice", "options": [{"value": "woman", "label": "Woman"}, {"value": "man", "label": "Man"}, {"value": "non-binary", "label": "Non-binary"}, {"value": "other", "label": "Another gender"}], "max_length": 200, "required": false}, {"id": "first_language", "label": "What is your first language?", "kind": "text", "options": [], "max_length": 200, "required": false}, {"id": "corpus_language", "label": "How well do you understand the language of the recordings?", "kind": "choice", "options": [{"value": "none", "label": "Not at all"}, {"value": "little", "label": "A little"}, {"value": "good", "label": "Well"}], "max_length": 200, "required": false}, {"id": "hearing", "label": "How is your hearing?", "kind": "choice", "options": [{"value": "normal", "label": "Normal"}, {"value": "impaired", "label": "Impaired"}, {"value": "unsure", "label": "Not sure"}], "max_length": 200, "required": false}, {"id": "headphones", "label": "What are you listening with?", "kind": "choice", "options": [{"value": "headphones", "label": "Headphones"}, {"value": "earphones", "label": "Earphones"}, {"value": "loudspeakers", "label": "Loudspeakers"}], "max_length": 200, "required": false}], "scales": [{"name": "confidence", "kind": "steps", "min": 1, "max": 5, "question": "How sure are you?", "low": "Just guessing", "high": "Certain", "labels": ["Just guessing", "Not very sure", "Fairly sure", "Very sure", "Certain"]}], "title": "Stored study", "contact": "", "replays": 2, "confidence": true, "show_results": false, "shared_computer": true}');
INSERT INTO "versions" VALUES('1ebbe82ce757','en','{"title": "Stored study", "contact": "", "languages": ["en"], "spoken_language": "", "replays": 2, "practice": 3, "retest": 1, "cant_decide": true, "confidence": true, "show_results": false, "shared_computer": true, "questionnaire": ["age", "gender", "first_language", "corpus_language", "hearing", "headphones"], "required_questions": [], "headphone_check": true, "attention_trials": 1, "exclude": [], "max_skipped": 0.1, "max_attention_failures": 0, "knows_language_from": "little", "groups": ["implant"], "target": 0, "target_unit": "listeners", "completion_code": "", "completion_url": "", "sona_url": "", "scales": {"intensity": {"steps": null, "slider": false, "question": null, "low": null, "high": null}}, "choices": {}}','{"language": "en", "languages": [{"code": "en", "name": "English"}], "id": "c91f01a2114c4da2", "synthetic": false, "clips": 5, "direction": "ltr", "wording": {"title: Listening test": "Listening test", "title: Do you hear emotion as machines do?": "Do you hear emotion as machines do?", "continue": "Continue", "back": "Back", "close": "Close", "cancel": "Cancel", "copy": "Copy", "copied": "Copied", "menu": "Menu", "contact": "Questions? Contact: {contact}", "preview": "Preview: these answers do not count as data.", "synthetic": "These voices are synthetic. They prove nothing about real emotion.", "synthetic_tag": "Synthetic voices", "unsent": "Answers waiting on this device: {count}. Please keep this page open.", "connecting": "Waiting for the server. We keep trying.", "one_moment": "One moment\u2026", "language": "Language", "adult": "I am 18 or older.", "adult_needed": "To take part, please confirm that you are 18 or older.", "agree": "I agree to take part", "decline": "I do not want to take part", "save_consent": "Save the consent text", "consent_changed": "This text has just changed. Please read it again.", "consented": "Participant {code} agreed to this text, and confirmed being 18 or older, on {date}.", "procedure_ratings": "After choosing an emotion, you will also be asked for a rating on one or more scales.", "procedure_altered": "Some recordings may have been altered on purpose, and can be hard to make out.", "group_stored": "Also the group of participants that you belong to, as given by the link that you were sent.", "recruiter_id": "Your ID from the recruiting site: {id}", "not_me": "This is not me", "declined_title": "Thank you for considering it", "declined": "Nothing about you has been stored. You can close this page.", "closed_title": "This study is closed", "closed": "It is not taking new participants. If you have already begun, open your personal link to finish.", "closed_resume": "I have already begun", "group_missing_title": "This link is incomplete", "group_missing": "To take part, open the whole link from your invitation. If you have already begun, open your personal link.", "refused_title": "The test could not start", "refused": "Please check that you have the whole link, and open it again.", "unknown_title": "This link no longer works", "unknown": "It is incomplete, or its answers have been withdrawn.", "to_start": "Go to the start", "about_title": "About you", "about": "You can leave any of these blank.", "about_required": "Please answer what is marked as required. The rest is optional.", "required_question": "{question} (required)", "answer_needed": "Please answer this question to continue.", "no_answer": "No answer", "number_needed": "Please enter a whole number from {min} to {max}, or leave this blank.", "number_required": "Please enter a whole number from {min} to {max}.", "volume_title": "Set your volume", "volume": "Find a quiet place and use headphones if you can. Start with the volume low. Play this loud recording, raise the volume until it is comfortable, and leave it there.", "volume_done": "The volume is comfortable", "headphones_title": "Headphone check", "headphones": "Please put on headphones. In each round you will hear three bursts of noise. One of them hides a faint tone: choose which.", "headphones_example_title": "An example first", "headphones_example": "You will hear three bursts of noise. Here the faint tone is in the second. Play the example as often as you like.", "headphones_example_done": "Start the check", "headphones_again_title": "Let\u2019s try that again", "headphones_again": "That did not quite work. Make sure that you are wearing headphones on both ears, and try once more. You can take part either way.", "headphones_count": "Round {number} of {total}", "headphones_question": "Which noise hides the tone?", "first": "First", "second": "Second", "third": "Third", "instructions_title": "How it works", "meanings": "What the choices mean", "meanings_short": "Meanings", "keys": "On a keyboard, press the key shown on a choice to answer, and R to play.", "menu_note": "Your personal link, to go on later or to withdraw, is under Menu.", "manual": "Start each recording myself (best with a screen reader)", "start_practice": "Start with some practice", "practice_count": "Practice {number} of {total}", "ready_title": "That was the practice", "ready": "From here on your answers count. Each is saved as you give it.", "start": "Start the test", "count": "Recording {number} of {total}", "question": "Which emotion do you hear?", "play": "Play", "replay": "Play again", "loading": "Loading\u2026", "listening": "Listen\u2026", "replays_left": "Replays left: {count}", "no_replays": "No replays left", "sound_blocked": "The sound did not play. Check that no call or other app is using it, then press Play. If that fails, reload this page: your answers are kept.", "clip_offline": "No connection. The test goes on as soon as it is back.", "clip_unavailable": "The server cannot send recordings at the moment. Your answers are kept, and the test goes on as soon as it can.", "clip_failed": "This recording will not load. We keep trying, or you can skip it.", "skip": "Skip this recording", "attention_count": "Attention check", "attention": "Please press \u201c{choice}\u201d now.", "attention_note": "There is no recording this time.", "confidence": "How sure are you?", "confidence_choice": "You chose: {choice}", "confidence_1": "Just guessing", "confidence_2": "Not very sure", "confidence_3": "Fairly sure", "confidence_4": "Very sure", "confidence_5": "Certain", "slider_hint": "Tap or click on the line, or use the arrow keys.", "scale_range": "From {min} ({low}) to {max} ({high})", "break_title": "Half-way there", "break": "Take a break if you like, and go on when you are ready.", "resume_title": "Welcome back", "resume": "You have done {number} of {total} recordings. Go on where you left off.", "moved_title": "This tab is out of date", "moved": "The participant has changed in another tab of this browser.", "saving_title": "Saving your answers", "saving": "Please keep this page open until the server has them all.", "thanks_title": "Thank you", "thanks": "All your answers are saved.", "completion_code": "Your completion code", "completion_link": "Finish and return to the recruiting site", "results_title": "You and the machines", "results": "How often each chose the emotion that the recording was meant to convey. Guessing would get about {chance}.", "you": "You", "score": "{correct} of {total}", "labelling": "The systems are still listening. Their scores appear here as they finish.", "no_systems": "No system has labelled these recordings yet.", "confusions_title": "What you heard", "confusions": "Each row is the intended emotion, each column your answer.", "intended": "Intended", "likeness_title": "Do the machines hear like you?", "likeness": "We check whether a system makes the same mistakes as you on the very same recordings. Finding the same emotions hard is not enough.", "likeness_above": "Yes: its mistakes match yours more often than chance explains.", "likeness_below": "No: its mistakes match yours less often than chance would predict.", "likeness_includes_zero": "We cannot tell: any match between its mistakes and yours could be chance.", "likeness_too_few_errors": "We cannot tell: it made too few mistakes to compare.", "likeness_no_interval": "We cannot tell: these answers do not allow a comparison.", "likeness_dominant": "It answered \u201c{choice}\u201d for most recordings.", "likeness_guessing": "It was not clearly better than guessing.", "pooled_above": "With the {count} listeners so far, its mistakes match more often than chance explains.", "pooled_below": "With the {count} listeners so far, its mistakes match less often than chance would predict.", "pooled_inconclusive": "With the {count} listeners so far, there is no clear answer.", "shared_examples": "Recordings that you both missed", "participation": "Your participation", "participant_code": "Participant code: {code}", "own_link": "Your personal link", "own_link_note": "Keep it to yourself. With it you can come back later, or withdraw.", "own_link_note_local": "Keep it to yourself. It works only on this computer, where you can use it to come back later or withdraw.", "limited": "You came back through the recruiting site. To withdraw, use the personal link from your first visit, or contact the researchers.", "withdraw": "Withdraw from the study", "withdraw_title": "Withdraw and delete your answers?", "withdraw_warning": "All your answers will be deleted from the study. This cannot be undone.", "withdraw_confirm": "Yes, delete my answers", "withdraw_failed": "The server has not confirmed the deletion. Please try again.", "withdrawn_title": "You have withdrawn", "withdrawn": "Your answers have been deleted. Only your participant code, the date and a checksum that blocks your personal link remain.", "next_participant": "Next participant", "next_title": "Leave this test unfinished?", "next_warning": "The answers so far are kept, but only the personal link leads back to this test.", "next_finished_title": "Hand over to the next participant?", "next_finished_warning": "Your answers are saved. This page will not be shown again without your personal link, so first note down what you still need.", "next_preview_warning": "This ends the preview. The next participant\u2019s answers count as data."}, "texts": {"consent": "<p>A made-up study of tones, with simulated listeners.</p>\n", "instructions": "<p>Listen to each recording to the end, then choose the emotion that you hear.</p>\n<p>Go by <strong>how the voice sounds</strong>, not by the words. You do not need to understand the language. Your first impression is what counts, and you will not be told along the way whether an answer matches.</p>\n<p>After choosing an emotion, you will also be asked for a rating on one or more scales.</p>\n", "debrief": "<h2>What this study is about</h2>\n<p>Computer programs can be trained to name the emotion in a voice. We want to know whether they hear it as people do: whether they find the same recordings hard, and mix up the same emotions. Listeners often disagree about these recordings, so it is normal to have been unsure.</p>\n<p>Please do not discuss the recordings with anyone who may still take part.</p>\n"}, "labels": {"anger": {"label": "Anger", "definition": "Annoyed, irritated or furious."}, "fear": {"label": "Fear", "definition": "Anxious, frightened or in a panic."}, "undecided": {"label": "Can\u2019t decide", "definition": "No choice fits better than the others."}}, "questions": [{"id": "age", "label": "How old are you, in years?", "kind": "number", "options": [], "max_length": 200, "required": false, "min": 18, "max": 120}, {"id": "gender", "label": "What is your gender?", "kind": "choice", "options": [{"value": "woman", "label": "Woman"}, {"value": "man", "label": "Man"}, {"value": "non-binary", "label": "Non-binary"}, {"value": "other", "label": "Another gender"}], "max_length": 200, "required": false}, {"id": "first_language", "label": "What is your first language?", "kind": "text", "options": [], "max_length": 200, "required": false}, {"id": "corpus_language", "label": "How well do you understand the language of the recordings?", "kind": "choice", "options": [{"value": "none", "label": "Not at all"}, {"value": "little", "label": "A little"}, {"value": "good", "label": "Well"}], "max_length": 200, "required": false}, {"id": "hearing", "label": "How is your hearing?", "kind": "choice", "options": [{"value": "normal", "label": "Normal"}, {"value": "impaired", "label": "Impaired"}, {"value": "unsure", "label": "Not sure"}], "max_length": 200, "required": false}, {"id": "headphones", "label": "What are you listening with?", "kind": "choice", "options": [{"value": "headphones", "label": "Headphones"}, {"value": "earphones", "label": "Earphones"}, {"value": "loudspeakers", "label": "Loudspeakers"}], "max_length": 200, "required": false}], "scales": [{"name": "confidence", "kind": "steps", "min": 1, "max": 5, "question": "How sure are you?", "low": "Just guessing", "high": "Certain", "labels": ["Just guessing", "Not very sure", "Fairly sure", "Very sure", "Certain"]}, {"name": "intensity", "kind": "steps", "min": 1, "max": 5, "question": "How strong is the emotion?", "low": "Very weak", "high": "Very strong", "labels": []}], "title": "Stored study", "contact": "", "replays": 2, "confidence": true, "show_results": false, "shared_computer": true}');
CREATE TABLE withdrawals (
	code TEXT NOT NULL,
	day TEXT NOT NULL,
	scrubbed BOOLEAN NOT NULL,
	CONSTRAINT pk_withdrawals PRIMARY KEY (code)
);
INSERT INTO "withdrawals" VALUES('L0003','2027-01-05',1);
INSERT INTO "withdrawals" VALUES('L0005','2027-01-08',1);
CREATE INDEX ix_judgements_rater ON judgements (rater);
CREATE INDEX ix_decisions_listener_id ON decisions (listener_id);
CREATE INDEX ix_listeners_occupies_cell ON listeners (occupies_cell, group_name, cell_id);
CREATE INDEX ix_judgements_clip_id ON judgements (clip_id);
CREATE INDEX ix_trials_skipped ON trials (listener_id) WHERE skipped = 1;
CREATE TRIGGER trial_inserted AFTER INSERT ON trials WHEN NEW.answered_at IS NOT NULL BEGIN
    INSERT INTO progress VALUES (
        NEW.listener_id, (NEW.response IS NOT NULL) - (NULL IS NOT NULL),
        (NEW.answered_at IS NOT NULL) - (NULL IS NOT NULL), NEW.answered_at, NEW.response, NEW.response
    ) ON CONFLICT (listener_id) DO UPDATE SET
        answered = answered + excluded.answered,
        done = done + excluded.done,
        last_answer_at = coalesce(max(last_answer_at, NEW.answered_at), last_answer_at, NEW.answered_at),
        min_response = coalesce(min(min_response, NEW.response), min_response, NEW.response),
        max_response = coalesce(max(max_response, NEW.response), max_response, NEW.response);
UPDATE listeners SET occupies_cell = NULL WHERE id = NEW.listener_id AND occupies_cell IS NOT NULL; END;
CREATE TRIGGER trial_updated AFTER UPDATE OF response, answered_at ON trials BEGIN
    INSERT INTO progress VALUES (
        NEW.listener_id, (NEW.response IS NOT NULL) - (OLD.response IS NOT NULL),
        (NEW.answered_at IS NOT NULL) - (OLD.answered_at IS NOT NULL), NEW.answered_at, NEW.response, NEW.response
    ) ON CONFLICT (listener_id) DO UPDATE SET
        answered = answered + excluded.answered,
        done = done + excluded.done,
        last_answer_at = coalesce(max(last_answer_at, NEW.answered_at), last_answer_at, NEW.answered_at),
        min_response = coalesce(min(min_response, NEW.response), min_response, NEW.response),
        max_response = coalesce(max(max_response, NEW.response), max_response, NEW.response);
UPDATE listeners SET occupies_cell = NULL WHERE id = NEW.listener_id AND occupies_cell IS NOT NULL; END;
CREATE TRIGGER attention_updated AFTER UPDATE ON attention_trials BEGIN UPDATE listeners SET occupies_cell = NULL WHERE id = NEW.listener_id AND occupies_cell IS NOT NULL; END;
CREATE TRIGGER headphones_inserted AFTER INSERT ON headphone_checks BEGIN UPDATE listeners SET occupies_cell = NULL WHERE id = NEW.listener_id AND occupies_cell IS NOT NULL; END;
CREATE TRIGGER decision_inserted AFTER INSERT ON decisions BEGIN UPDATE listeners SET occupies_cell = NULL WHERE id = NEW.listener_id AND occupies_cell IS NOT NULL; END;
CREATE TRIGGER listener_updated AFTER UPDATE OF questionnaire ON listeners BEGIN UPDATE listeners SET occupies_cell = NULL WHERE id = NEW.id AND occupies_cell IS NOT NULL; END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('listeners',6);
COMMIT;
