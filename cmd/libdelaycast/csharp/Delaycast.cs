// delaycast for C#. Add this file to a project, and put libdelaycast.dll or libdelaycast.so beside the program.
// delaycast.h has the details. No call waits for the network or the disk, and any thread may make it.
// Nothing here has a finalizer: dispose of what you open.

using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Delaycast
{
    /// <summary>The kinds of failure.</summary>
    public enum Error { Failed = -1, Invalid = -2, Incomplete = -3, Unreachable = -4, BadHandle = -5 }

    /// <summary>A record's marks. Seats of one game must agree on all that is neither head nor tail.</summary>
    [Flags]
    public enum Marks : uint { None = 0, Keyframe = 1, Head = 2, Tail = 4, Rewrite = 8, Jumped = 16 }

    /// <summary>A failure, whose message is one line with the cause and the remedy.</summary>
    public sealed class DelaycastException : Exception
    {
        public Error Error { get; }

        internal DelaycastException(Error error, string message) : base(message) { Error = error; }
    }

    /// <summary>What players, recorders, spectators and viewers share.</summary>
    public abstract class Handle : IDisposable
    {
        internal readonly ulong Id;

        internal Handle(ulong id) { Id = id; }

        /// <summary>Whether it has finished opening. Throws if it has failed.</summary>
        public bool IsOpen() => Reached(Native.Open);

        /// <summary>Describes it in JSON. Ask a few times a second at most.</summary>
        public string Status() => Native.Text((text, capacity) => Native.dc_status(Id, text, capacity, IntPtr.Zero));

        /// <summary>Closes it, and returns at once. A second call does nothing.</summary>
        public virtual void Dispose() => Native.dc_close(Id);

        internal bool Reached(int goal) => Native.Check(Native.dc_poll(Id, goal)) == Native.Ok;
    }

    /// <summary>A seat's node. It records any number of plays, whether or not the host can be reached.</summary>
    public sealed class Player : Handle
    {
        /// <summary>Takes the text of a player's ticket, and optionally JSON such as {"dir": "state"}.</summary>
        public Player(string ticket, string config = null) : base(Native.OpenNode(Native.dc_player_open, ticket, config)) { }

        /// <summary>Begins a play, which takes records at once. The JSON may give a "game_id", a "name" and "details".</summary>
        public Recorder Record(string config = null)
        {
            ulong id;
            Native.Check(Native.dc_recorder_open(Id, Native.Encode(config), out id));
            return new Recorder(id);
        }

        /// <summary>Whether every play has ended and is on the local disk, for the next player to deliver.</summary>
        public bool IsSaved() => Reached(Native.Saved);

        /// <summary>Whether the host has every play: it is safe to quit.</summary>
        public bool IsConfirmed() => Reached(Native.Confirmed);

        /// <summary>Whether the last key is out. Until then the player stands in for a host that dies.</summary>
        public bool IsReleased() => Reached(Native.Released);
    }

    /// <summary>One play. End it with Finish or Abort.</summary>
    public sealed class Recorder : Handle
    {
        internal Recorder(ulong id) : base(id) { }

        /// <summary>Copies one record, and notes its time.</summary>
        public void Write(byte[] data, Marks marks = Marks.None) => Write(new ArraySegment<byte>(data), marks);

        /// <summary>Copies one record from part of an array.</summary>
        public void Write(ArraySegment<byte> data, Marks marks = Marks.None)
        {
            byte[] array = data.Count > 0 ? data.Array : Native.Nothing;
            Native.Check(Native.dc_write(Id, ref array[data.Count > 0 ? data.Offset : 0], (UIntPtr)data.Count, marks));
        }

        /// <summary>Replaces bytes that have been written. Viewers get it last, marked Rewrite.</summary>
        public void Rewrite(ulong offset, byte[] data) => Native.Check(Native.dc_rewrite(Id, offset, data, (UIntPtr)data.Length));

        /// <summary>Changes one of the play's details, such as its map. Null or "" removes it.</summary>
        public void SetDetail(string key, string value) => Native.Check(Native.dc_set_detail(Id, Native.Encode(key), Native.Encode(value)));

        /// <summary>Says whether the game is paused. Paused time does not count towards the delay, unless the host chose so.</summary>
        public void SetPaused(bool paused) => Native.Check(Native.dc_pause(Id, paused ? 1 : 0));

        /// <summary>Ends the play as whole, and closes the recorder.</summary>
        public void Finish() => Native.Check(Native.dc_close(Id));

        /// <summary>Ends the play before its game has ended, and closes the recorder. Spectators are told why.</summary>
        public void Abort(string reason)
        {
            int result = Native.dc_abort(Id, Native.Encode(reason));
            if (result != (int)Error.Incomplete) Native.Check(result); // else it had ended early already
            base.Dispose();
        }

        /// <summary>Aborts a play that has not ended, so that one left by an exception does not pass for whole.</summary>
        public override void Dispose()
        {
            Native.dc_abort(Id, Native.Encode("the game did not finish the play"));
            base.Dispose();
        }
    }

    /// <summary>A node that watches a match or a tournament, and passes it on to others.</summary>
    public sealed class Spectator : Handle
    {
        /// <summary>Takes the text of a watch ticket, and optionally JSON such as {"dir": "state"}.</summary>
        public Spectator(string ticket, string config = null) : base(Native.OpenNode(Native.dc_spectator_open, ticket, config)) { }

        private ulong seen;

        private Spectator(ulong id) : base(id) { }

        /// <summary>Gives what is on, as a JSON array of matches, if that has changed since the last call.</summary>
        public bool TryList(out string matches)
        {
            matches = Native.Text((text, capacity) => Native.dc_list(Id, ref seen, text, capacity, IntPtr.Zero));
            return matches != null;
        }

        /// <summary>Picks a tournament's match, which is open once it is listed. Null is the one on the air, else the next.</summary>
        public Spectator Match(string name = null)
        {
            ulong id;
            Native.Check(Native.dc_match_open(Id, Native.Encode(name), out id));
            return new Spectator(id);
        }

        /// <summary>Watches a seat's round, counted from 1; 0 is the one on the air, else the next to come.</summary>
        public Viewer Watch(string seat = null, int round = 0, bool fromKeyframe = false)
        {
            ulong id;
            Native.Check(Native.dc_viewer_open(Id, Native.Encode(seat), round, fromKeyframe ? 1u : 0u, out id));
            return new Viewer(id);
        }
    }

    /// <summary>One write by the game.</summary>
    public struct Record
    {
        public byte[] Data { get; internal set; }

        public Marks Marks { get; internal set; }

        /// <summary>How far into the round it was written.</summary>
        public TimeSpan Time { get; internal set; }

        /// <summary>Where the data of a Rewrite belongs, among that of the other records.</summary>
        public ulong Offset { get; internal set; }
    }

    /// <summary>One round, at the game's pace.</summary>
    public sealed class Viewer : Handle
    {
        private volatile bool ended;

        internal Viewer(ulong id) : base(id) { }

        /// <summary>Whether TryRead has given every record of a whole round.</summary>
        public bool Ended => ended;

        /// <summary>
        /// Moves to a position, and plays on at speed times the game's pace. Start afresh at a record that is marked Jumped.
        /// </summary>
        public void Seek(TimeSpan position, double speed = 1) => Move(position.Ticks / TimeSpan.TicksPerMillisecond, speed);

        /// <summary>Returns to what has been released last.</summary>
        public void GoLive() => Move(long.MaxValue, 0);

        private void Move(long positionMs, double speed)
        {
            Native.Check(Native.dc_seek(Id, positionMs, speed));
            ended = false;
        }

        /// <summary>Returns one of the play's details at this position, or "".</summary>
        public string Detail(string key)
        {
            var text = new byte[Native.DetailSize];
            Native.Check(Native.dc_detail(Id, Native.Encode(key), text, (UIntPtr)text.Length));
            return Native.Decode(text);
        }

        /// <summary>Takes the next record, if one is due. At a hole it throws Error.Incomplete.</summary>
        public bool TryRead(out Record record)
        {
            var info = new Native.Record { StructSize = (uint)Marshal.SizeOf(typeof(Native.Record)) };
            byte[] data = Array.Empty<byte>();
            int result;
            while ((result = Native.dc_read(Id, data, (UIntPtr)data.Length, ref info)) == Native.TooSmall)
                data = new byte[info.Size];
            record = default(Record);
            if (Native.Check(result) == Native.End) ended = true;
            if (result != Native.Ok) return false;
            Array.Resize(ref data, (int)info.Size); // another thread may have taken the record that was measured
            record = new Record { Data = data, Marks = info.Marks, Time = TimeSpan.FromMilliseconds(info.TimeMs), Offset = info.Offset };
            return true;
        }
    }

    internal static class Native
    {
        private const string Library = "libdelaycast";
        private const CallingConvention C = CallingConvention.Cdecl;
        private const int AbiVersion = 2, ErrorSize = 1024;
        internal const int DetailSize = 1024;
        internal const int Ok = 0, End = 2, TooSmall = -6;
        internal const int Open = 0, Saved = 1, Confirmed = 2, Released = 3;
        // An empty array has no first element to point at.
        internal static readonly byte[] Nothing = new byte[1];

        [StructLayout(LayoutKind.Sequential)]
        internal struct Record
        {
            internal uint StructSize;
            internal Marks Marks;
            internal ulong Size;
            internal long TimeMs;
            internal ulong Offset;
        }

        internal delegate int Opener(byte[] ticket, byte[] config, out ulong handle);

        internal static ulong OpenNode(Opener open, string ticket, string config)
        {
            if (dc_abi_version() < AbiVersion)
                throw new DelaycastException(Error.Failed, "the delaycast library is older than Delaycast.cs: upgrade it");
            ulong id;
            Check(open(Encode(ticket), Encode(config), out id));
            return id;
        }

        // Text returns null if there is none yet. It tries without a buffer first, since a frame loop mostly gets that.
        internal static string Text(Func<byte[], UIntPtr, int> copy)
        {
            for (byte[] text = Array.Empty<byte>(); ; text = new byte[Math.Max(2 * text.Length, 4096)])
            {
                int result = copy(text, (UIntPtr)text.Length);
                if (result != TooSmall) return Check(result) == Ok ? Decode(text) : null;
            }
        }

        internal static int Check(int result)
        {
            if (result >= 0) return result;
            var text = new byte[ErrorSize];
            dc_error(text, (UIntPtr)text.Length);
            throw new DelaycastException((Error)result, Decode(text));
        }

        // The runtime's own strings would be in the system's code page on Windows.
        internal static byte[] Encode(string text) => Encoding.UTF8.GetBytes(text + "\0");

        internal static string Decode(byte[] text) => Encoding.UTF8.GetString(text, 0, Array.IndexOf(text, (byte)0));

        [DllImport(Library, CallingConvention = C)] private static extern int dc_abi_version();
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_player_open(byte[] ticket, byte[] config, out ulong player);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_recorder_open(ulong player, byte[] config, out ulong recorder);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_write(ulong recorder, ref byte data, UIntPtr size, Marks marks);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_rewrite(ulong recorder, ulong offset, byte[] data, UIntPtr size);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_set_detail(ulong recorder, byte[] key, byte[] value);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_pause(ulong recorder, int paused);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_abort(ulong recorder, byte[] reason);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_spectator_open(byte[] ticket, byte[] config, out ulong spectator);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_list(ulong spectator, ref ulong seen, [Out] byte[] buffer, UIntPtr capacity, IntPtr size);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_match_open(ulong spectator, byte[] name, out ulong match);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_viewer_open(ulong spectator, byte[] seat, int round, uint flags, out ulong viewer);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_read(ulong viewer, [Out] byte[] buffer, UIntPtr capacity, ref Record record);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_seek(ulong viewer, long positionMs, double speed);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_detail(ulong viewer, byte[] key, [Out] byte[] buffer, UIntPtr capacity);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_poll(ulong handle, int goal);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_status(ulong handle, [Out] byte[] buffer, UIntPtr capacity, IntPtr size);
        [DllImport(Library, CallingConvention = C)] internal static extern int dc_close(ulong handle);
        [DllImport(Library, CallingConvention = C)] private static extern int dc_error([Out] byte[] buffer, UIntPtr capacity);
    }
}
