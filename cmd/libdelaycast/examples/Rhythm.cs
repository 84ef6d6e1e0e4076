// A rhythm game's spectator client, in the shape of osu!'s: the cursor's frames go out in five bundles a
// second, a quick retry is a new play, and a viewer starts at the newest bundle that it can.
//
// Usage: DELAYCAST_TICKET=... Rhythm play [CONFIG]
//        DELAYCAST_TICKET=... Rhythm watch ROUND [CONFIG]

using System;
using System.IO;
using System.Linq;
using System.Threading;
using Delaycast;

internal static class Rhythm
{
    private const int FramesInBundle = 12, FrameMs = 1000 / 60;
    // How many bundles each attempt lasts: two quick retries, and the whole song.
    private static readonly int[] Attempts = { 2, 3, 75 };

    private static int Main(string[] args)
    {
        string ticket = Environment.GetEnvironmentVariable("DELAYCAST_TICKET") ?? "";
        int round;
        try
        {
            if (args.FirstOrDefault() == "play")
                Play(ticket, args.ElementAtOrDefault(1) ?? "");
            else if (args.FirstOrDefault() == "watch" && int.TryParse(args.ElementAtOrDefault(1), out round))
                Watch(ticket, round, args.ElementAtOrDefault(2) ?? "");
            else
            {
                Console.Error.WriteLine("give the arguments play [CONFIG], or watch ROUND [CONFIG]");
                return 2;
            }
            return 0;
        }
        catch (DelaycastException e)
        {
            Console.Error.WriteLine(e.Message);
            return -(int)e.Error;
        }
    }

    private static void Play(string ticket, string config)
    {
        using (var player = new Player(ticket, config))
        {
            foreach (int bundles in Attempts)
            {
                // A retry waits for nothing: the attempt before it is delivered in the background.
                using (Recorder recorder = player.Record())
                {
                    for (int number = 0; number < bundles; number++)
                    {
                        byte[] bundle = PlayBundle(number);
                        recorder.Write(bundle, Marks.Keyframe); // it has the score, so it needs no earlier one
                        Console.WriteLine(Describe(bundle));
                    }
                    recorder.Finish();
                }
                Console.WriteLine("finished");
            }
            while (!player.IsSaved()) Thread.Sleep(FrameMs);
            Console.WriteLine("saved");
            while (!player.IsConfirmed()) Thread.Sleep(FrameMs);
            Console.WriteLine("safe to quit");
        }
    }

    private static byte[] PlayBundle(int number)
    {
        var bundle = new MemoryStream();
        using (var writer = new BinaryWriter(bundle))
        {
            writer.Write(number);
            writer.Write(300L * number); // the score
            for (int frame = number * FramesInBundle; frame < (number + 1) * FramesInBundle; frame++)
            {
                Thread.Sleep(FrameMs);
                writer.Write((double)frame * FrameMs);
                writer.Write((float)(256 + 200 * Math.Cos(frame / 20.0)));
                writer.Write((float)(192 + 150 * Math.Sin(frame / 30.0)));
                writer.Write(frame / 15 % 2); // the buttons
            }
        }
        return bundle.ToArray();
    }

    private static void Watch(string ticket, int round, string config)
    {
        using (var spectator = new Spectator(ticket, config))
        using (Viewer viewer = spectator.Watch(round: round, fromKeyframe: true))
        {
            while (!viewer.Ended)
            {
                Record record;
                while (viewer.TryRead(out record)) Console.WriteLine(Describe(record.Data));
                Thread.Sleep(FrameMs);
            }
        }
    }

    private static string Describe(byte[] bundle)
    {
        using (var hash = System.Security.Cryptography.SHA256.Create())
        {
            string digest = BitConverter.ToString(hash.ComputeHash(bundle), 0, 8).Replace("-", "");
            return $"bundle {BitConverter.ToInt32(bundle, 0)} {digest}";
        }
    }
}
