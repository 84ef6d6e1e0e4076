// Calls what the example leaves out, while the runtime collects garbage and takes faults: Mono, .NET and Go
// all use signals.

using System;
using System.Text;
using System.Threading;
using Delaycast;

internal static class Binding
{
    private static void Main(string[] args)
    {
        new Thread(Disturb) { IsBackground = true }.Start();
        Throws(Error.Invalid, "no ticket", () => new Player(null));
        using (var player = new Player(args[0], args[2]))
        {
            using (Recorder recorder = player.Record("{\"name\": \"song.osr\", \"details\": {\"map\": \"火山\"}}"))
            {
                recorder.SetDetail("mods", "HD");
                Throws(Error.Invalid, "one line", () => recorder.SetDetail("mods", "a\nb"));
                recorder.Write(new ArraySegment<byte>(Encoding.UTF8.GetBytes("a head."), 2, 4), Marks.Head);
                Await(recorder.IsOpen);
                recorder.SetPaused(false);
                for (int i = 0; i < 100000; i++) recorder.Write(new byte[i % 3]);
                recorder.Rewrite(3, new byte[] { 7 });
                recorder.Finish();
                Throws(Error.BadHandle, "closed", () => recorder.Write(new byte[1]));
            }
            player.Record().Abort("挑戦 failed");
            player.Record().Dispose();
            Await(player.IsReleased);
            Expect(player.Status().Contains("\"confirmed\":true"), "the status");
        }
        using (var spectator = new Spectator(args[1], args[2]))
        {
            string matches = "";
            Await(() => spectator.TryList(out matches));
            Expect(matches.Contains("\"name\":\"final\""), "the list");
            Await(() => !spectator.TryList(out matches));
            Throws(Error.Invalid, "alone", () => Await(spectator.Match("semi").IsOpen));
            Viewer viewer = spectator.Match("final").Watch("火 ann", 1);
            Record head = Next(viewer);
            Expect(Encoding.UTF8.GetString(head.Data) == "head" && head.Marks == Marks.Head, "the head");
            for (int i = 0; i < 100000; i++) Expect(Next(viewer).Data.Length == i % 3, "a record's length");
            Record last = Next(viewer);
            Expect(last.Marks == Marks.Rewrite && last.Offset == 3 && last.Data[0] == 7, "the rewrite");
            Expect(viewer.Status().Contains("song.osr"), "the name");
            Await(() => !viewer.TryRead(out head) && viewer.Ended);
            Expect(viewer.Detail("map") == "火山" && viewer.Detail("mods") == "HD" && viewer.Detail("none") == "", "the details");
            viewer.Seek(TimeSpan.Zero);
            Expect(!viewer.Ended && Next(viewer).Marks == (Marks.Head | Marks.Jumped), "the head again");
            viewer.GoLive();
            Expect(Next(viewer).Marks == Marks.None, "no jump without a keyframe");
            Throws(Error.Incomplete, "挑戦 failed", () => Next(spectator.Watch(round: 2)));
            Throws(Error.Incomplete, "did not finish", () => Next(spectator.Watch(round: 3)));
        }
    }

    private static void Disturb()
    {
        for (var nothing = new string[1]; ; Thread.Sleep(2))
        {
            GC.Collect();
            try { GC.KeepAlive(nothing[0].Trim()); } catch (NullReferenceException) { }
        }
    }

    private static Record Next(Viewer viewer)
    {
        var record = default(Record);
        Await(() => viewer.TryRead(out record));
        return record;
    }

    private static void Await(Func<bool> done)
    {
        while (!done()) Thread.Sleep(5);
    }

    private static void Expect(bool holds, string what)
    {
        if (!holds) throw new InvalidOperationException("wrong: " + what);
    }

    private static void Throws(Error error, string words, Action call)
    {
        try { call(); }
        catch (DelaycastException e)
        {
            Expect(e.Error == error && e.Message.Contains(words), e.Error + ": " + e.Message);
            return;
        }
        Expect(false, "nothing was thrown for " + words);
    }
}
