/*
 * delaycast.h: record and watch a delayed game from a frame loop. C99 or C++.
 *
 * The rules of every function:
 *
 *  - It waits for neither the network nor the disk. Such work goes on in the library's
 *    own threads, and you ask how far it has come. There are no callbacks.
 *  - It may be called from any thread, on any handle, at any time.
 *  - You own every buffer. The library keeps no pointer of yours and hands out none.
 *  - It returns a DC_ code. A negative one is an error, which dc_error puts in words.
 *  - NULL, and a handle that is closed, of the wrong kind or made up, are errors.
 *  - Text is UTF-8 and ends in NUL, on Windows too.
 *
 * Never unload the library, and do not call it in the child of a fork.
 */
#ifndef DELAYCAST_H
#define DELAYCAST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A later version only adds: functions, flags, error codes, keys in JSON, and fields at
 * the end of dc_record. So check that dc_abi_version() >= DC_ABI_VERSION.
 */
#define DC_ABI_VERSION 2
int32_t dc_abi_version(void);

/*
 * A .NET program calls this before anything else, as Delaycast.cs does. Without it, a garbage
 * collection can crash the process on Linux. Other programs have no need of it.
 */
int32_t dc_in_dotnet(void);

/* Results. The first four errors are the command's exit statuses, negated. */
#define DC_OK 0
#define DC_AGAIN 1          /* not yet: ask again in a later frame */
#define DC_END 2            /* the round is over, and was whole */
#define DC_FAILED (-1)      /* any other failure, such as a full disk */
#define DC_INVALID (-2)     /* a bad argument, ticket or setting */
#define DC_INCOMPLETE (-3)  /* the play is cut short, or has a hole */
#define DC_UNREACHABLE (-4) /* the host did not answer; trying again may help */
#define DC_BAD_HANDLE (-5)
#define DC_TOO_SMALL (-6)   /* the buffer is; nothing is lost, so ask with a larger one */

/*
 * A player, a recorder, a spectator or a viewer. It is never 0 and never reused, and at
 * most 1,024 are open at once. A function that fails to open one stores 0.
 */
typedef uint64_t dc_handle;

/* ---- Recording ---- */

/*
 * Starts a seat's node, which records any number of plays whether or not the host can be
 * reached. ticket is a player's ticket itself, not the name of its file.
 *
 * config is NULL, or a JSON object with any of these keys:
 *
 *   "dir"         the folder for its state; by default in the user's own data folder
 *   "listen"      a list of multiaddrs; by default any free port on every interface
 *   "announce"    a list of multiaddrs that others should dial instead
 *   "max_upload"  a cap on what it serves to spectators, in bytes a second
 *   "map_ports"   true asks the router to forward its ports
 *   "lan"         true lets a spectator find peers with mDNS
 *   "behind_ms"   a spectator's own delay on top of the match's, of up to an hour
 */
int32_t dc_player_open(const char *ticket, const char *config, dc_handle *player);

/*
 * Begins a play. The player need not have finished opening, nor delivered earlier plays.
 * config is NULL, or a JSON object with any of these keys:
 *
 *   "game_id"  up to 256 bytes of text; in a same-game match, one round is plays with one id and one body
 *   "name"     the name of the game's replay file, for spectators who save it
 *   "details"  an object of texts, such as {"map": "Dune"}: see dc_set_detail
 *
 * You can write at once. Until the play's journal is open, records wait in memory and all
 * count as written at the play's start: late, never early. To keep the pace of the very
 * first records too, begin when dc_poll(recorder, DC_OPEN) gives DC_OK.
 */
int32_t dc_recorder_open(dc_handle player, const char *config, dc_handle *recorder);

/* A record's flags. Seats of one game must agree on all that is neither head nor tail. */
#define DC_KEYFRAME 1u /* a viewer can start here */
#define DC_HEAD 2u     /* this seat's own bytes before the game's body */
#define DC_TAIL 4u     /* and after it */
#define DC_REWRITE 8u  /* only from dc_read: see dc_rewrite */
#define DC_JUMPED 16u  /* only from dc_read: see dc_seek */

/*
 * Copies one record, and notes its time to within about 5 ms. data may be NULL if size is 0.
 *
 * DC_INVALID changes nothing. DC_INCOMPLETE means that the play has ended early: the
 * record was over 16 MiB, or 64 MiB were waiting for the disk. Close the recorder then.
 * A failure in the background shows from a later write on.
 */
int32_t dc_write(dc_handle recorder, const void *data, size_t size, uint32_t flags);

/*
 * Replaces bytes that dc_write has recorded, from offset on, as when a game fills in a
 * length in its file's header. One that goes beyond them, or beyond 16 MiB in one play,
 * ends the play as incomplete.
 *
 * A viewer gets rewrites as its last records, and only in a whole round that it has read
 * from the start. In a same-game match they are those that the seats agree on.
 */
int32_t dc_rewrite(dc_handle recorder, uint64_t offset, const void *data, size_t size);

/*
 * Changes one of the play's details; a value that is NULL or empty removes it. A play has at
 * most 16, each one line of text, of 1 kB in all. Viewers get them with the records of the same
 * interval, wherever they start. DC_INVALID changes nothing.
 */
int32_t dc_set_detail(dc_handle recorder, const char *key, const char *value);

/* Says whether the game is paused. Paused time does not count towards the delay, unless the host chose so. */
int32_t dc_pause(dc_handle recorder, int32_t paused);

/*
 * Ends a play before its game has ended. Spectators are told the reason, after the delay.
 * The recorder must still be closed.
 */
int32_t dc_abort(dc_handle recorder, const char *reason);

/* ---- Watching ---- */

/*
 * Joins a match or a tournament, with a watch ticket or a caster's. config is as for
 * dc_player_open. If the host does not answer in 30 s, the spectator and its viewers fail with
 * DC_UNREACHABLE. Once in touch it never gives up, unless the host withdraws a caster's ticket:
 * from then on dc_poll, dc_list and its viewers fail, and dc_error says so.
 */
int32_t dc_spectator_open(const char *ticket, const char *config, dc_handle *spectator);

/*
 * Lists what is on, if that has changed since *seen, which starts at 0 and which it updates.
 * Otherwise it gives DC_AGAIN, cheaply enough for every frame. The list is a JSON array of
 * matches, oldest first, each with "name", "title", "seats", "rounds", "closed" and more.
 * "headline", "score" and the rounds tell a latecomer results. size is as for dc_status.
 */
int32_t dc_list(dc_handle spectator, uint64_t *seen, char *buffer, size_t capacity, size_t *size);

/*
 * Picks one of a tournament's matches, and gives a spectator of it on the same node. That is
 * opening until the match is listed. With NULL it is the one on the air, else the oldest that
 * is open, else the next to come, as it is for a viewer opened from the tournament's spectator.
 */
int32_t dc_match_open(dc_handle spectator, const char *name, dc_handle *match);

/* A viewer's flag: start at the newest released keyframe, except in a same-game match. */
#define DC_FROM_KEYFRAME 1u

/*
 * Watches one round, which need not have begun; the spectator need not have finished
 * opening. seat may be NULL if the match has one seat or is same-game. round counts from
 * 1; with 0 it is the one on the air, else the next to come.
 */
int32_t dc_viewer_open(dc_handle spectator, const char *seat, int32_t round, uint32_t flags, dc_handle *viewer);

typedef struct dc_record {
    uint32_t struct_size; /* set it to sizeof(dc_record); dc_read fills in the rest */
    uint32_t flags;
    uint64_t size;        /* of its data */
    int64_t time_ms;      /* how far into the round it was written */
    uint64_t offset;      /* with DC_REWRITE: where its data belongs, among the other records' */
} dc_record;

/*
 * Takes the next record that is due, and copies its data to buffer. Call it in each frame
 * until it gives something other than DC_OK: what was released before you came is there at
 * once, and the rest comes at the game's pace.
 *
 * DC_AGAIN       nothing is due yet; dc_status says why
 * DC_TOO_SMALL   record->size is the capacity needed, and the record is still the next
 * DC_END         you have had every record
 * DC_INCOMPLETE  you have had all that comes before the first hole, or the round is void.
 *                With round 0 and nothing read yet, a viewer moves on from a void round
 */
int32_t dc_read(dc_handle viewer, void *buffer, size_t capacity, dc_record *record);

/*
 * Moves a viewer to a position in its round, or back to DC_LIVE. The records before it come at
 * once, from the newest keyframe if that saves any; after going back in a round with none, that
 * is all of them again. The first that does not follow the last one read has DC_JUMPED: it is
 * a keyframe or the round's first, so start afresh from it.
 *
 * From the position on, past play comes at speed times the game's pace (0.01 to 1000), or with
 * 0 at once. No speed gets ahead of DC_LIVE. A round that has ended can be read again.
 */
#define DC_LIVE INT64_MAX
int32_t dc_seek(dc_handle viewer, int64_t position_ms, double speed);

/*
 * Copies one of the play's details at the viewer's position, or "" if it has none of that name.
 * DC_DETAIL_SIZE always holds it. dc_status has them all, in "progress".
 */
#define DC_DETAIL_SIZE 1024
int32_t dc_detail(dc_handle viewer, const char *key, char *buffer, size_t capacity);

/* ---- Every handle ---- */

/* Goals for dc_poll. The last three are for a player, and cover all its plays. */
#define DC_OPEN 0      /* it has finished opening */
#define DC_SAVED 1     /* on the local disk: if you quit, the next player on "dir" delivers them */
#define DC_CONFIRMED 2 /* on the host's disk: it is safe to quit */
#define DC_RELEASED 3  /* nothing depends on the player: until then it stands in for a dead host */

/*
 * Gives DC_OK if the goal has been reached, DC_AGAIN if not yet, or why it never will be.
 * A player's goals wait for each of its plays to end. A play that ended early reaches
 * them too, with as much as was recorded.
 *
 * DC_RELEASED comes with the last key, but at once for a play that ends in a held pause,
 * which only the host releases. So it does not say that spectators have seen the end.
 */
int32_t dc_poll(dc_handle handle, int32_t goal);

/*
 * Describes a handle as a JSON object:
 *
 *   "state"     "opening", "open" or "failed"
 *   "error"     why it has failed
 *   "node"      the status of the player or spectator: rounds, trouble with the host, traffic
 *   "log"       its last 16 messages for the user, each with "time", "level" and "message"
 *   "progress"  of a viewer: "seat", "round", "phase", "reason", "airs_in_seconds" and more
 *
 * Unless size is NULL it gets the capacity needed, with the NUL. The text can grow between
 * two calls, so leave room. It takes far longer than a write: ask a few times a second.
 */
int32_t dc_status(dc_handle handle, char *buffer, size_t capacity, size_t *size);

/*
 * Gives a handle up, and returns at once.
 *
 * Closing a recorder ends its play as whole. Closing a player ends as incomplete the plays
 * that are still open, and stops delivering: poll for DC_CONFIRMED first, or at least for
 * DC_SAVED before the process exits. Closing a spectator stops its viewers and
 * matches. Those and recorders must be closed too, before or after what they were opened from.
 */
int32_t dc_close(dc_handle handle);

/*
 * Copies the text of the calling thread's last error: one line, with the cause and the
 * remedy. DC_ERROR_SIZE always holds it; DC_TOO_SMALL means that it was cut to fit.
 */
#define DC_ERROR_SIZE 1024
int32_t dc_error(char *buffer, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
